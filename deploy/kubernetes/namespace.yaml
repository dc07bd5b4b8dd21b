apiVersion: v1
kind: Namespace
metadata:
  name: melscreen
  labels:
    # Every pod meets the restricted standard but prepare-volume, which needs root for one command.
    pod-security.kubernetes.io/enforce: baseline
    pod-security.kubernetes.io/audit: restricted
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
