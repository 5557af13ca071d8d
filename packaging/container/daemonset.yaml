# One mlmon on each node, logging to that node's journal. Set the image, then: kubectl apply -f
apiVersion: v1
kind: Namespace
metadata:
  name: mlmon
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
# GKE admits this priority class outside kube-system only under a quota.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: mlmon
  namespace: mlmon
spec:
  hard: {pods: "100000"}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-node-critical]}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: mlmon
  namespace: mlmon
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: mlmon
  namespace: mlmon
data:
  # See mlmon.conf(5). Give users and groups as numbers: the image does not know the node's names.
  mlmon.conf: |
    hang-after = 60s
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: mlmon
  namespace: mlmon
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: mlmon
  template:
    metadata:
      labels:
        app.kubernetes.io/name: mlmon
    spec:
      # mlmon watches the PID namespace that it runs in.
      hostPID: true
      # Only so that reports carry the node's host name. mlmon opens no port.
      hostNetwork: true
      serviceAccountName: mlmon
      automountServiceAccountToken: false
      priorityClassName: system-node-critical
      terminationGracePeriodSeconds: 20
      nodeSelector:
        kubernetes.io/os: linux
      # GPU nodes are usually tainted, and sick ones always.
      tolerations:
        - operator: Exists
      containers:
        - name: mlmon
          image: registry.example/mlmon:0.2.0
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          securityContext:
            # Capabilities alone would not open /dev/kmsg.
            privileged: true
            readOnlyRootFilesystem: true
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            # No CPU limit: it could pause a worker for most of 100 ms while it holds a job's lock.
            limits: {memory: 6Gi}
          volumeMounts:
            - {name: config, mountPath: /etc/mlmon, readOnly: true}
            - {name: control, mountPath: /run/mlmon}
            # The folder, so that a socket which journald makes anew is still found.
            - {name: journal-sockets, mountPath: /run/systemd/journal}
            # For `mlmon list` and `mlmon show`.
            - {name: machine-id, mountPath: /etc/machine-id, readOnly: true}
            - {name: logs, mountPath: /var/log, readOnly: true}
            - {name: volatile-logs, mountPath: /run/log, readOnly: true}
      volumes:
        - name: config
          configMap: {name: mlmon}
        - name: control
          hostPath: {path: /run/mlmon, type: DirectoryOrCreate}
        - name: journal-sockets
          hostPath: {path: /run/systemd/journal, type: Directory}
        - name: machine-id
          hostPath: {path: /etc/machine-id, type: File}
        - name: logs
          hostPath: {path: /var/log, type: Directory}
        - name: volatile-logs
          hostPath: {path: /run/log, type: DirectoryOrCreate}
