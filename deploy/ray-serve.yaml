# The inference server on a Ray cluster. See docs/remote-inference.md.
proxy_location: EveryNode
http_options:
  host: 0.0.0.0
  port: 8098
  request_timeout_s: 60
  keep_alive_timeout_s: 75
  # ssl_certfile: /etc/wsbridge/fullchain.pem
  # ssl_keyfile: /etc/wsbridge/privkey.pem
logging_config:
  enable_access_log: false
applications:
  - name: wsbridge
    import_path: wsbridge.app.ray_serve:build_app
    args:
      config_file: /etc/wsbridge/server.yaml
    runtime_env:
      env_vars:
        RAY_USAGE_STATS_ENABLED: "0"
        HF_HUB_DISABLE_TELEMETRY: "1"
        ORT_DISABLE_TELEMETRY: "1"
        OPENBLAS_NUM_THREADS: "1"
    deployments:
      - name: inference
        num_replicas: 2
        ray_actor_options:
          num_cpus: 2 # two inferences at once, times model.threads
          # num_gpus: 1 # reserves a GPU for each replica
        max_ongoing_requests: 8 # 64 with a GPU
        max_queued_requests: 64 # for each proxy; then 503
        health_check_period_s: 2
        health_check_timeout_s: 10
        request_router_config: # prefers the replica that has cached a client's audio
          request_router_class: ray.serve.experimental.consistent_hash_router.ConsistentHashRouter
