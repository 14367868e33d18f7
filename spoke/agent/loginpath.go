//go:build linux

package agent

import (
	"slices"

	"github.com/seedbed-dev/seedbed/internal/agentapi"
)

// E2B's SDKs run each command in a login shell, and the /etc/profile of Debian and its relatives replaces PATH. That would lose what the
// image, the Pod or the caller has added, such as a Python environment. So bash runs restorePathScript after its profile.
const (
	restorePathFile = agentapi.Dir + "/restore-path.bash"
	restorePathHook = ". " + restorePathFile
	savedPathName   = "SEEDBED_PATH"

	restorePathScript = `IFS=: read -ra seedbed_folders <<<"$` + savedPathName + `"
seedbed_lost=
for seedbed_folder in "${seedbed_folders[@]}"; do
  [[ :$PATH: == *":$seedbed_folder:"* ]] || seedbed_lost+=$seedbed_folder:
done
PATH=$seedbed_lost$PATH
[[ ${BASH_ENV-} != ` + restorePathFile + ` ]] || unset BASH_ENV
[[ -z ${PROMPT_COMMAND-} ]] || PROMPT_COMMAND=${PROMPT_COMMAND/"` + restorePathHook + `"/:}
unset ` + savedPathName + ` seedbed_folders seedbed_folder seedbed_lost
`
)

// keepPath returns the environment with which a login shell of bash keeps the folders in its PATH. It leaves a caller's own hook alone.
func keepPath(env, args []string) []string {
	hook, value := "BASH_ENV", restorePathFile
	if slices.Contains(args, "-i") { // An interactive shell does not read BASH_ENV.
		hook, value = "PROMPT_COMMAND", restorePathHook
	}
	if !slices.Contains(args, "-l") || valueIn(env, hook) != "" {
		return env
	}
	return append(env, hook+"="+value, savedPathName+"="+valueIn(env, "PATH"))
}
