#!/bin/sh
# Only root can read the options and create directories in /data. The service runs unprivileged.
set -eu

install -d -m 700 /data/models /data/state
# Not chown -R: it would touch every file, which makes a running meeting's state look like a copy.
find /data/models /data/state ! -user wsbridge -exec chown -h wsbridge: {} +
exec setpriv --reuid wsbridge --regid wsbridge --clear-groups --no-new-privs \
  env HOME=/home/wsbridge python -m wsbridge.app.addon --options - "$@" </data/options.json
