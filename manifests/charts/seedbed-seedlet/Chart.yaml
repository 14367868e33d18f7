apiVersion: v2
name: seedbed-seedlet
description: Seedbed's agent, which makes a cluster a spoke of a fleet
type: application
version: 0.1.0
appVersion: v0.1.0
kubeVersion: ">=1.30.0-0"
