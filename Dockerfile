# "make image" builds the static binaries that this copies.
FROM scratch
ARG TARGETARCH
COPY linux-${TARGETARCH}/seedbed linux-${TARGETARCH}/warden linux-${TARGETARCH}/agent /
USER 65532:65532
ENTRYPOINT ["/seedbed"]
