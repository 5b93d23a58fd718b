# Sends the agent on while tasks are left, but only once in a turn, as the real plugins do.
event=$(cat)
cd "$(jq -r .cwd <<<"$event")" || exit 0
spec=$(cat specs/.current-spec)
state=specs/$spec/.ralph-state.json
[[ -f $state && $(jq .stop_hook_active <<<"$event") != true ]] || exit 0

jq --arg spec "$spec" 'select(.taskIndex < .totalTasks) | {
  decision: "block",
  reason: "Continue spec: \($spec) (Task \(.taskIndex + 1)/\(.totalTasks), Iter \(.globalIteration))"
}' "$state"
