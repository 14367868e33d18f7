package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/devfleet"
)

var _ = Describe("A secret value", func() {
	It("appears in no status, Event or log, although every object that holds it is refused", Label("local"), func() {
		value := "hush-" + namespace
		adoptNamespace(near)
		refuseWhile(near, "secrets", "no Secrets today")
		create(hub, newSecret("login", value))
		tenant := asTenant()
		badEnv := func(d *draft) {
			d.pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "A", Value: value, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}}}
		}
		malformed := podSpecWith(``, `secrets: [{name: t, data: {k: `+value+`!}}]`)()
		malformed.SetName("malformed")
		refused := map[client.Object]string{
			apply("mounts", on(near), mounting("login")):                                           "no Secrets today",
			apply("invalid", on(near), badEnv):                                                     "valueFrom",
			createAs(tenant, erdaWith(`imageInfo: {image: x, userName: me, password: `+value+`}`)): "no Secrets today",
			createAs(tenant, podSpecWith(``, `secrets: [{name: s, stringData: {k: `+value+`}}]`)):  "no Secrets today",
			deploy("login", component("other", `imageInfo: {image: x, password: `+value+`}`)):      "userName",
			create(hub, malformed): "base64",
		}
		var shown []string
		for obj, why := range refused {
			obj = awaitOn(hub, obj, HaveField("Status.Conditions", ContainElement(HaveField("Message", ContainSubstring(why)))))
			shown = append(shown, fmt.Sprint(reflect.ValueOf(obj).Elem().FieldByName("Status")))
		}
		for _, cluster := range []*devfleet.Cluster{hub, near} {
			events := &corev1.EventList{}
			Expect(cluster.Client.List(ctx, events, client.InNamespace(namespace))).To(Succeed())
			shown = append(shown, events.String())
		}
		logs, err := filepath.Glob(filepath.Join(artifacts, "logs", "*seedbed*"))
		Expect(logs, err).To(HaveLen(len(fleet.Clusters())))
		for _, log := range logs {
			content, err := os.ReadFile(log)
			Expect(content, err).NotTo(BeEmpty())
			shown = append(shown, string(content))
		}
		for _, form := range []string{value, base64.StdEncoding.EncodeToString([]byte(value))} {
			Expect(slices.IndexFunc(shown, func(text string) bool { return strings.Contains(text, form) })).To(Equal(-1))
		}
	})
})
