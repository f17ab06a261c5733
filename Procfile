web: HOST="${HOST:-0.0.0.0}" exec lgcompat serve
