# A nightly run on a Dask cluster, with sources and store on S3. Push the image of Containerfile, then:
#   kubectl create secret generic slowsight-s3 --from-literal=AWS_ACCESS_KEY_ID=… --from-literal=AWS_SECRET_ACCESS_KEY=…
#   kubectl apply -f kubernetes.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: slowsight
data:
  run.yaml: |
    store: s3://my-bucket/lab
    sources: s3://my-bucket/videos
    settle: 600
    engine: tcp://slowsight-scheduler:8786
---
apiVersion: v1
kind: Service
metadata:
  name: slowsight-scheduler
spec:
  selector: {app: slowsight, role: scheduler}
  ports:
    - port: 8786
---
# Whoever reaches a Dask scheduler or worker can run code on it, so only these pods may.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: slowsight
spec:
  podSelector:
    matchLabels: {app: slowsight}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: slowsight}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: slowsight-scheduler
spec:
  replicas: 1
  selector:
    matchLabels: {app: slowsight, role: scheduler}
  template:
    metadata:
      labels: {app: slowsight, role: scheduler}
    spec:
      containers:
        - name: scheduler
          image: registry.example.com/slowsight:0.2.0
          command: [dask, scheduler, --no-dashboard]
          resources:
            limits: {cpu: "1", memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: slowsight-workers
spec:
  replicas: 8
  selector:
    matchLabels: {app: slowsight, role: worker}
  template:
    metadata:
      labels: {app: slowsight, role: worker}
    spec:
      containers:
        - name: worker
          image: registry.example.com/slowsight:0.2.0
          command: [dask, worker, "tcp://slowsight-scheduler:8786", --nthreads, "1", --memory-limit, 2GiB, --no-dashboard]
          envFrom:
            - secretRef: {name: slowsight-s3}
          resources:
            limits: {cpu: "1", memory: 2Gi}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: slowsight
spec:
  schedule: "0 2 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 3
      template:
        metadata:
          labels: {app: slowsight, role: run}
        spec:
          restartPolicy: Never
          containers:
            - name: run
              image: registry.example.com/slowsight:0.2.0
              # Status 3 means done, with some sources set aside.
              command: [sh, -c, "slowsight run --config /etc/slowsight/run.yaml --wait || test $? -eq 3"]
              envFrom:
                - secretRef: {name: slowsight-s3}
              volumeMounts:
                - {name: config, mountPath: /etc/slowsight}
              resources:
                limits: {cpu: "1", memory: 2Gi}
          volumes:
            - name: config
              configMap: {name: slowsight}
