# A Ray cluster of GPU workers, and the API processes in front of it. docs/deploy.md says what it needs.
# It has not been run on Kubernetes.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: theatergen
  namespace: theatergen
spec:
  rayVersion: "2.61.0"
  authOptions:
    mode: token  # KubeRay keeps it in a Secret that is named after the cluster
  enableInTreeAutoscaling: true
  headGroupSpec:
    rayStartParams:
      num-cpus: "0"
      disable-usage-stats: "true"
    template:
      metadata:
        labels: {part: ray}
      spec:
        containers:
          - name: head
            image: theatergen
            resources:
              limits: {cpu: "4", memory: 16Gi}
  workerGroupSpecs:
    - groupName: gpu
      replicas: 1
      minReplicas: 1
      maxReplicas: 16
      rayStartParams: {}
      template:
        metadata:
          labels: {part: ray}
        spec:
          containers:
            - name: worker
              image: theatergen
              envFrom:
                - secretRef: {name: theatergen-storage}
              resources:
                limits: {cpu: "4", memory: 48Gi, nvidia.com/gpu: "1"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: theatergen-api
  namespace: theatergen
spec:
  replicas: 2
  selector:
    matchLabels: {part: api}
  template:
    metadata:
      labels: {part: api}
    spec:
      containers:
        - name: api
          image: theatergen
          # A caller must be on a node of the cluster. This one offers nothing, so no worker comes to it.
          command:
            - bash
            - -ec
            - |
              ray start --address=theatergen-head-svc:6379 --num-cpus=0 --num-gpus=0 --object-store-memory=268435456
              exec theatergen serve --ray=theatergen-head-svc:6379 --models=sdxl --device=cuda --host=0.0.0.0 --public-url=https://example.com
          env:
            - {name: RAY_AUTH_MODE, value: token}
            - name: RAY_AUTH_TOKEN
              valueFrom:
                secretKeyRef: {name: theatergen, key: auth_token}
          envFrom:
            - secretRef: {name: theatergen-storage}
            - secretRef: {name: theatergen-keys}
          ports:
            - {name: http, containerPort: 8000}
          readinessProbe:
            httpGet: {path: /health, port: http}
          resources:
            limits: {cpu: "2", memory: 4Gi}
          volumeMounts:
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - name: shared-memory
          emptyDir: {medium: Memory}
---
apiVersion: v1
kind: Service
metadata:
  name: theatergen-api
  namespace: theatergen
spec:
  selector: {part: api}
  ports:
    - {port: 80, targetPort: http}
---
# Ray's ports are open only within the namespace.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: theatergen
  namespace: theatergen
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
    - ports:
        - {port: http}
