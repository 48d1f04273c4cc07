#!/bin/sh
# Two hubs on one PostgreSQL database, for nginx.conf to share the load between.
# Usage: APIARY_DATABASE=postgresql://... start.sh FOLDER NAME [PORT PORT]
# FOLDER/owner-token counts only if the database has no token yet; a migrated one keeps its own.
# `apiary token create` on this machine needs APIARY_DATABASE too.
set -eu
folder=$1 name=$2
: "${APIARY_DATABASE:?Set it to the database}"

umask 077
mkdir -p "$folder"
[ -f "$folder/owner-token" ] || openssl rand -hex 32 >"$folder/owner-token"

hub() { # each keeps its search index in a home of its own
  APIARY_HOME="$folder/$1" exec apiary serve --json --port "$2" --allow-host "$name" \
    --token-file "$folder/owner-token"
}
hub first "${3:-7427}" &
first=$!
hub second "${4:-7428}" &
second=$!
trap 'kill $first $second' INT TERM
wait
