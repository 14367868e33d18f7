//go:build linux

package agent

import (
	"slices"

	"github.com/seedbed-dev/seedbed/internal/agentapi"
)

// E2B's SDKs run each command in a login shell, and the /etc/profile of Debian and its relatives replaces PATH. That would lose what the
// image, the Pod or the caller has added, such as a Python environment. So bash runs restorePathScript after its profile. That puts a
// lost folder in front, unless it came after all those that were kept.
const (
	restorePathFile = agentapi.Dir + "/restore-path.bash"
	restorePathHook = ". " + restorePathFile
	savedPathName   = "SEEDBED_PATH"

	restorePathScript = `IFS=: read -ra seedbed_folders <<<"$` + savedPathName + `"
seedbed_before= seedbed_after= seedbed_kept=
for seedbed_folder in "${seedbed_folders[@]}"; do
  if [[ :$PATH: == *":$seedbed_folder:"* ]]; then
    seedbed_before+=$seedbed_after seedbed_after= seedbed_kept=yes
  else
    seedbed_after+=:$seedbed_folder
  fi
done
[[ $seedbed_kept ]] || seedbed_before=$seedbed_after seedbed_after=
PATH=${seedbed_before:+${seedbed_before#:}:}$PATH$seedbed_after
[[ ${BASH_ENV-} != ` + restorePathFile + ` ]] || unset BASH_ENV
[[ -z ${PROMPT_COMMAND-} ]] || PROMPT_COMMAND=${PROMPT_COMMAND/"` + restorePathHook + `"/:}
unset ` + savedPathName + ` seedbed_folders seedbed_folder seedbed_before seedbed_after seedbed_kept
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
