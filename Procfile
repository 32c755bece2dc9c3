release: runwell migrate
web: runwell web --host 0.0.0.0
worker: runwell worker
scheduler: runwell scheduler
