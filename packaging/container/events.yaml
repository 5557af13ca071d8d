# Lets the hook kubernetes-event post on pods. Apply this after daemonset.yaml, and then set there:
#   automountServiceAccountToken: true
#   on-incident = /usr/share/mlmon/hooks/kubernetes-event
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mlmon-events
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mlmon-events
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: mlmon-events}
subjects:
  - {kind: ServiceAccount, name: mlmon, namespace: mlmon}
