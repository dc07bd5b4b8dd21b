apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightly
spec:
  schedule: "0 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A run that failed or was evicted resumes, and does nothing twice.
      backoffLimit: 3
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            fsGroup: 10001
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: nightly
              image: melscreen
              # Exit code 3 means done, with some files skipped. They are listed in the night's folder.
              command: [sh, -c, "melscreen run /etc/melscreen/nightly.toml || test $? -eq 3"]
              resources:
                requests: {cpu: "1", memory: 2Gi}
                limits: {memory: 4Gi}
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
              volumeMounts:
                - {name: data, mountPath: /data}
                - {name: job, mountPath: /etc/melscreen, readOnly: true}
                - {name: tls, mountPath: /certs, readOnly: true}
          volumes:
            - {name: data, persistentVolumeClaim: {claimName: data}}
            - {name: job, configMap: {name: nightly}}
            - {name: tls, secret: {secretName: client-tls, defaultMode: 0440}}
