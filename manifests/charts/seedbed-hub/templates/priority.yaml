{{- with .Values.apiPriority.shares }}
{{- $hub := list (dict "kind" "ServiceAccount" "serviceAccount" (dict "name" "seedbed-hub" "namespace" $.Release.Namespace)) | toJson }}
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: seedbed-hub
  labels: {{ include "seedbed.labels" $ }}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: {{ int . }}
    lendablePercent: 50
    limitResponse:
      type: Queue
      # The hub is the level's only user, so one queue is enough. It has a place for each of the hub's workers.
      queuing: {queues: 1, handSize: 1, queueLengthLimit: 2000}
---
# Leader election uses another priority level, so that a burst of the hub's own writes cannot make it lose its Lease.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: seedbed-hub-lease
  labels: {{ include "seedbed.labels" $ }}
spec:
  matchingPrecedence: 250
  priorityLevelConfiguration: {name: leader-election}
  distinguisherMethod: {type: ByUser}
  rules:
  - subjects: {{ $hub }}
    resourceRules:
    - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update], namespaces: [{{ $.Release.Namespace | quote }}]}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: seedbed-hub
  labels: {{ include "seedbed.labels" $ }}
spec:
  matchingPrecedence: 1000
  priorityLevelConfiguration: {name: seedbed-hub}
  rules:
  - subjects: {{ $hub }}
    resourceRules:
    - {apiGroups: ["*"], resources: ["*"], verbs: ["*"], namespaces: ["*"], clusterScope: true}
{{- end }}
