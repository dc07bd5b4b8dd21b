apiVersion: v1
kind: Namespace
metadata:
  name: melscreen
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Only this namespace's pods reach the scheduler and the workers.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: own-pods-only
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {}}]
---
# The catalog, the inbox and the results. The storage class must offer hard links and file locks, as NFS 4 does.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 50Gi}
