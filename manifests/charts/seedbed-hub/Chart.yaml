apiVersion: v2
name: seedbed-hub
description: Seedbed's hub, which places agent sandboxes on a fleet of clusters
type: application
version: 0.1.0
appVersion: v0.1.0
kubeVersion: ">=1.30.0-0"
