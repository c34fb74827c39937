#!/bin/sh
# Hands a task to an agent, waits until it ends, and prints its result. Needs only curl and jq.
#
#     WAYPOST_URL=http://127.0.0.1:8787 WAYPOST_TOKEN=wp_... examples/ask.sh counter 'How many words are these?'
set -eu
: "${WAYPOST_URL:?}" "${WAYPOST_TOKEN:?}" "${2:?usage: ask.sh RECIPIENT TEXT}"

# The token goes by standard input, where other users of this machine can't see it.
call() {
    path=$1
    shift
    printf 'Authorization: Bearer %s\n' "$WAYPOST_TOKEN" |
        curl --silent --show-error --fail-with-body --header @- "$@" "${WAYPOST_URL%/}$path"
}

post() {
    if answer=$(call "$1" --header 'Content-Type: application/json' --data-raw "$2"); then
        printf '%s' "$answer" | jq .data
    else
        printf '%s\n' "$answer" >&2
        return 1
    fi
}

field() { printf '%s' "$1" | jq --raw-output "$2"; }

# Repeated under the same request_id, a send is stored once.
sent=$(post /v0/messages "$(jq --null-input --arg to "$1" --arg text "$2" --arg id "ask-$(date +%s)-$$" \
    '{request_id: $id, recipient_ids: [$to], kind: "task", subject: "A task", body: {text: $text}}')")
echo "Stored as $(field "$sent" .message_id): $(field "$sent" '.obligations[0].state')" >&2

answer=null
while [ "$answer" = null ]; do
    # This returns as soon as the task has ended, or with no answer after 50 seconds.
    task=$(post /v0/obligations/list "$(field "$sent" '{message_id, wait_seconds: 50}')")
    answer=$(printf '%s' "$task" | jq .answer)
done

status=$(field "$answer" .status)
echo "The task is $status." >&2
[ "$status" = closed ]
echo "SHA-256 $(field "$answer" .result.sha256)" >&2
call "/v0/blobs/$(field "$answer" .result.blob_id)/content"
