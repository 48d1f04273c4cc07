#!/bin/sh
# apiary-hook where there was no compiler. Python starts faster without `site`, and from bytecode.
[ -x "${0%/*}/python" ] || exec "$0-handler" "$@"
exec "${0%/*}/python" -IS "${0%/*}/../share/apiary/client.pyc" "$0" "$@"
