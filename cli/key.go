package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/apikey"
	"github.com/seedbed-dev/seedbed/internal/progress"
)

func newKey() *cobra.Command {
	cmd := &cobra.Command{
		Use: "key", Short: "Create, list and revoke the API keys with which E2B's SDKs call the edge",
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newKeyCreate(), newKeyList(), newKeyRevoke())
	return cmd
}

// asKeyCommand sets up cmd to call run with a client for the hub, and the namespace that the flags select.
func asKeyCommand(cmd *cobra.Command, run func(hub client.Client, namespace string, args []string) error) *cobra.Command {
	cluster := addClusterFlags(cmd, namespaced)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		hub, err := cluster.hubClient()
		if err != nil {
			return err
		}
		namespace, _, err := cluster.ToRawKubeConfigLoader().Namespace()
		if err != nil {
			return err
		}
		if err = run(hub, namespace, args); meta.IsNoMatchError(err) {
			return errors.New(`the hub is too old to have API keys: an admin can upgrade it with "seedbed install"`)
		}
		return err
	}
	return cmd
}

func newKeyCreate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Create an API key, and print it once",
		Long: `Create an API key, and print it. The hub stores only its hash, so it cannot be shown again. With the key, E2B's SDKs can
create sandboxes from the namespace's templates, and control every sandbox that was created in that way in the namespace.`,
		Example: "  export E2B_API_KEY=$(seedbed key create ci -n team-a)",
		Args:    cobra.ExactArgs(1),
	}
	return asKeyCommand(cmd, func(hub client.Client, namespace string, args []string) error {
		key, obj := apikey.New(namespace, args[0])
		if err := hub.Create(cmd.Context(), obj); apierrors.IsAlreadyExists(err) {
			return fmt.Errorf(`namespace %s already has a key %s: choose another name, or run "seedbed key revoke %[2]s" first`, namespace, obj.Name)
		} else if err != nil {
			return err
		}
		cmd.PrintErrf("This is the key %s of namespace %s. Keep it now, because it cannot be shown again.\n", obj.Name, namespace)
		_, err := fmt.Fprintln(cmd.OutOrStdout(), key)
		return err
	})
}

func newKeyList() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List a namespace's API keys", Args: cobra.NoArgs}
	everywhere := cmd.Flags().BoolP("all-namespaces", "A", false, "list the keys of all namespaces")
	return asKeyCommand(cmd, func(hub client.Client, namespace string, _ []string) error {
		keys, none := &seedbed.APIKeyList{}, "Namespace "+namespace+" has no API keys."
		if *everywhere {
			namespace, none = metav1.NamespaceAll, "The hub has no API keys."
		}
		if err := hub.List(cmd.Context(), keys, client.InNamespace(namespace)); err != nil {
			return err
		}
		rows := [][]string{{"NAMESPACE", "NAME", "AGE"}}
		for _, key := range keys.Items {
			rows = append(rows, []string{key.Namespace, key.Name, age(key.CreationTimestamp, time.Now())})
		}
		return printTable(cmd.OutOrStdout(), rows, none)
	})
}

func newKeyRevoke() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revoke NAME",
		Short: "Revoke an API key",
		Long: `Revoke an API key. The sandboxes that were created with it keep running, and whoever has their IDs and tokens can still use
them. Delete those Sandboxes if the key was stolen.`,
		Args: cobra.ExactArgs(1),
	}
	return asKeyCommand(cmd, func(hub client.Client, namespace string, args []string) error {
		if err := hub.Delete(cmd.Context(), &seedbed.APIKey{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: args[0]}}); apierrors.IsNotFound(err) {
			return fmt.Errorf(`namespace %s has no key %s: "seedbed key list" lists the keys`, namespace, args[0])
		} else if err != nil {
			return err
		}
		progress.To(cmd.OutOrStdout())("The key %s of namespace %s no longer works.", args[0], namespace)
		return nil
	})
}
