release: python -m app migrate
web: python -m app web --host 0.0.0.0
worker: python -m app worker
scheduler: python -m app scheduler
