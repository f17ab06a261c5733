"""`lgcompat serve`"""

import os


def serve() -> None:
    """Run the GitHub App, until SIGTERM or Ctrl-C.

    \b
    It takes its settings from the environment. `lgcompat setup` writes the first three.
      LGCOMPAT_APP_ID, LGCOMPAT_PRIVATE_KEY, LGCOMPAT_WEBHOOK_SECRET
      LGCOMPAT_DEPLOYMENT_<NAME>_URL     a deployment
      LGCOMPAT_DEPLOYMENT_<NAME>_REPOS   who may use it: owner/name or owner/*
      LGCOMPAT_GITHUB_URL                for GitHub Enterprise
      DATABASE_URL                       PostgreSQL; by default, SQLite in ./lgcompat.sqlite
      HOST, PORT                         by default 127.0.0.1 and 8080
    """
    from lgcompat.app.settings import load

    settings = load(os.environ)

    import asyncio

    from lgcompat.app import server

    asyncio.run(server.serve(settings))
