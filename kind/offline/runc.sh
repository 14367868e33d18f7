#!/bin/bash
# Docker 20.10 asks for every capability for --privileged, even those it does not hold itself, and
# runc then fails. This runtime asks only for the ones held, as later Docker releases do.
held=$(setpriv --dump | sed -n 's/^Capability bounding set: //p')
prev=
for arg; do
  case $prev in --bundle) spec=$arg/config.json ;; --process) spec=$arg ;; esac
  prev=$arg
done
if [[ -f ${spec:-} ]]; then
  out=$(jq --arg held "$held" '($held | ascii_upcase | split(",") | map("CAP_" + .)) as $h
    | (.process.capabilities, .capabilities | objects | .[]) |= map(select(IN($h[])))' "$spec") &&
    echo "$out" >"$spec"
fi
exec runc "$@"
