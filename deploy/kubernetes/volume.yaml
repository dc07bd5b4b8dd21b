# The catalog, the inbox and the results. The storage class must offer hard links and file locks, as NFS 4 does.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 50Gi}
---
# A new volume belongs to root, and Kubernetes applies fsGroup to a ReadWriteMany one only if its driver asks for that.
apiVersion: batch/v1
kind: Job
metadata:
  name: prepare-volume
spec:
  backoffLimit: 1
  ttlSecondsAfterFinished: 600
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # Some storage refuses root. It may be writable all the same, which the next container finds out.
        - name: own
          image: melscreen
          workingDir: /data
          command: [sh, -c, "chown 10001:10001 . || true"]
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [CHOWN, DAC_OVERRIDE]}
          volumeMounts: [{name: data, mountPath: /data}]
      containers:
        - name: check
          image: melscreen
          workingDir: /data
          command:
            - sh
            - -c
            - >-
              test -w . && mkdir -p inbox ||
              { echo "The volume is not writable. On its server, give it to the user 10001." >&2; exit 1; }
          securityContext:
            runAsUser: 10001
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: data, mountPath: /data}]
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: data}}
