package podspec

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/seedbed-dev/seedbed/internal/validate"
)

const minimalSpec = "version: 2\ncontainers: [{name: c, image: i}]\n"

func parse(spec string, resources ...string) (*Document, error) {
	doc, errs := Parse([]byte(spec), []byte(strings.Join(resources, "")))
	return doc, errs.ToAggregate()
}

func container(fields string) string { return "containers: [{name: c, image: i, " + fields + "}]" }
func resources(fields string) string { return "kubernetesResources: {" + fields + "}" }

func TestParseErrorsNameTheField(t *testing.T) {
	const rules, files = `rules: [{verbs: [get]}]`, `files: {a: b}`
	v3 := func(text string) string { return "version: 3\n" + text }
	// The last of two repeated keys wins, so each case can override a key of the minimal spec.
	for text, wanted := range map[string]string{
		`version: 1`:                               "version: Invalid",
		`version: "2"`:                             "version: Invalid",
		`Version: 2`:                               "Version: Forbidden",
		`containers: []`:                           "containers: Required",
		container(`init: true`):                    "containers: Required",
		`containers: [{image: i}]`:                 "containers[0].name: Required",
		`containers: [{name: c, image: "i "}]`:     "containers[0].image: Invalid",
		`containers: [{name: c}]`:                  "containers[0].image: Required",
		`containers: [{name: c, image: 5}]`:        "containers[0].image: Invalid",
		`containers: [&c {name: c, image: i}, *c]`: "containers[1].name: Duplicate",
		container(`args: [80]`):                    "containers[0].args[0]: Invalid",
		container(`envConfig: {}`):                 "containers[0].envConfig: Forbidden",
		v3(container(`config: {}`)):                "containers[0].config: Forbidden",
		container(`kubernetes: {livenessProbe: {exec: {cmd: []}}}`):                                            "livenessProbe.exec.cmd: Forbidden",
		container(`ports: [{containerPort: 99999999999}]`):                                                     "ports[0].containerPort: Invalid",
		container(`imageDetails: {password: hunter2}`):                                                         "imageDetails.username: Required",
		container(`imageDetails: {username: u, password: [hunter2]}`):                                          "imageDetails.password: Invalid",
		container(`config: {A: null}`):                                                                         "config[A]: Required",
		container(`config: {A: [hunter2]}`):                                                                    "config[A]: Invalid",
		container(`config: {A: {field: {}}}`):                                                                  "config[A].field.path: Required",
		container(`config: {A: {field: {path: p}, secret: {name: s}}}`):                                        "config[A]: Invalid",
		container(`files: [{mountPath: /, ` + files + `}]`):                                                    "files[0].name: Required",
		container(`files: [{name: f, ` + files + `}]`):                                                         "files[0].mountPath: Required",
		container(`files: [{name: f, mountPath: /}]`):                                                          "files[0].files: Required",
		container(`files: [{name: f, mountPath: /, files: {a: ""}}]`):                                          "files[0].files[a]: Required",
		container(`files: [{name: f, mountPath: /, files: {a/b: c}}]`):                                         "files[0].files[a/b]: Invalid",
		container(`files: [&f {name: f, mountPath: /, ` + files + `}, *f]`):                                    "files[1].mountPath: Duplicate",
		container(`files: [{name: f, mountPath: /a, ` + files + `}, {name: f, mountPath: /b, files: {a: c}}]`): "files[1].name: Invalid",
		v3(container(`volumeConfig: [{name: v, mountPath: /, emptyDir: {}, hostPath: {path: /}}]`)):            "volumeConfig[0]: Invalid",
		v3(container(`volumeConfig: [{name: v, mountPath: /, secret: {name: s}}]`)):                            "volumeConfig[0].secret.name: Invalid",
		v3(container(`volumeConfig: [{name: v, mountPath: /, emptyDir: {sizeLimit: "1e-999999999"}}]`)):        "sizeLimit: Invalid",
		`configmaps: {m: {k: true}}`:                                                                           "configmaps[m][k]: Invalid",
		"configmaps: {}\nconfigMaps: {}":                                                                       "configmaps: Forbidden: this key is given twice",
		`service: {scalePolicy: both}`:                                                                         "service.scalePolicy: Unsupported",
		`service: {updateStrategy: {}}`:                                                                        "updateStrategy.type: Required",
		`service: {updateStrategy: {type: T, rollingUpdate: {partition: 1, maxSurge: 1}}}`:                     "partition: Forbidden",
		`serviceAccount: {}`: "serviceAccount.rules: Required",
		`serviceAccount: {rules: [{nonResourceURLs: [/]}]}`:                                                  "rules[0].nonResourceURLs: Forbidden",
		v3(`serviceAccount: {roles: [{name: r, ` + rules + `}, {` + rules + `}]}`):                           "roles[1].name: Invalid",
		resources(`serviceAccounts: [{` + rules + `}]`):                                                      "serviceAccounts[0].name: Required",
		resources(`serviceAccounts: [&a {name: a, ` + rules + `}, *a]`):                                      "serviceAccounts[1].name: Duplicate",
		resources(`services: []`):                                                                            "services: Forbidden",
		resources(`pod: {restartPolicy: Never}`):                                                             "pod.restartPolicy: Unsupported",
		resources(`pod: {activeDeadlineSeconds: 1}`):                                                         "pod.activeDeadlineSeconds: Forbidden",
		resources(`secrets: [{name: s, data: {k: hunter2}}]`):                                                "secrets[0].data[k]: Invalid",
		resources(`customResourceDefinitions: {a.b.c: {}}`):                                                  "customResourceDefinitions[a.b.c].scope: Unsupported",
		resources(`customResourceDefinitions: {a.b.c: {scope: Cluster, conversion: {webhook: {}}}}`):         "conversion.webhook: Forbidden",
		resources(`customResources: {as.b.c: [{apiVersion: b.c/v1, metadata: {name: a}}]}`):                  "[as.b.c][0].kind: Required",
		resources(`customResources: {jobs.batch: [{apiVersion: batch/v1, kind: Job, metadata: {name: a}}]}`): "[0].apiVersion: Invalid",
		resources(`mutatingWebhookConfigurations: {m: []}`):                                                  "mutatingWebhookConfigurations[m]: Required",
		resources(`ingressResources: [{spec: {}}]`):                                                          "ingressResources[0].name: Required",
		resources(`ingressResources: [{name: i, labels: {"a b": c}, spec: {}}]`):                             "ingressResources[0].labels: Invalid",
		resources(`ingressResources: [{name: i, spec: {backend: {}, defaultBackend: {}}}]`):                  "spec.backend: Forbidden",
		"version: 0\ninitContainers: [{name: d}]":                                                            "initContainers[0].image: Required",
		`password: *hunter2`:      "unknown anchor",
		`password: {{ hunter2 }}`: "map key",
		`password: !!int hunter2`: "cannot decode",
	} {
		_, errs := Parse([]byte(minimalSpec+text), nil)
		NewWithT(t).Expect(errs).To(ConsistOf(MatchError(And(ContainSubstring(wanted), Not(ContainSubstring("hunter2"))))), text)
	}
}

func TestParseReportsAllErrors(t *testing.T) {
	_, errs := Parse([]byte("version: 2\ntypo: 1\nserviceAccount: {}\ncontainers: [{name: c, args: [1]}]"), nil)
	NewWithT(t).Expect(errs).To(ConsistOf(
		HaveField("Field", "typo"), HaveField("Field", "containers[0].args[0]"), HaveField("Field", "containers[0].image"), HaveField("Field", "serviceAccount.rules")))
}

func TestEnvValuesAreConvertedToStrings(t *testing.T) {
	g := NewWithT(t)
	for given, wanted := range map[string]string{
		`""`: "", `'yes'`: "yes", `Off`: "false", `2001-02-03`: "2001-02-03", `5242880`: "5242880", `0755`: "493", `1_000`: "1000", `1.10`: "1.1", `2.0`: "2",
	} {
		doc, err := parse(minimalSpec + container(`config: {A: `+given+`}`))
		g.Expect(doc.Containers[0].EnvConfig["A"].Text(), err).To(Equal(wanted))
	}
	doc, err := parse(`{"version": 2, "containers": [{"name": "c", "image": "i", "config": {"A": 1.10}}]}`)
	g.Expect(doc.Containers[0].EnvConfig["A"].Text(), err).To(Equal("1.10"))
}

func TestParseAcceptsCommonEncodingsAndLayouts(t *testing.T) {
	g := NewWithT(t)
	const spec, more = minimalSpec + "configmaps:\n  m:\n    k: |\n      one\n      two\n", "kubernetesResources:\n  pod: {hostPID: true}\n"
	clean, err := parse(spec + more)
	g.Expect(err).NotTo(HaveOccurred())
	for name, save := range map[string]func(string) string{
		"CRLF":       func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"BOM":        func(s string) string { return "\uFEFF" + s },
		"dashes":     func(s string) string { return "# a comment\n---\n" + s + "---\n" },
		"configMaps": func(s string) string { return strings.Replace(s, "configmaps", "configMaps", 1) },
		"JSON":       func(s string) string { data, _ := yaml.YAMLToJSON([]byte(s)); return "\uFEFF\n" + string(data) },
		"UTF-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		},
	} {
		g.Expect(parse(save(spec), save(more))).To(Equal(clean), name)
	}
	g.Expect(parse(spec+more, more)).Error().To(MatchError(ContainSubstring("both files")))
	g.Expect(parse(spec + "---\n" + more)).To(HaveField("Notes", ConsistOf(HaveField("Why", ContainSubstring("only the first")))))
}

func TestHugeFilesAreRefused(t *testing.T) {
	aliasBomb := "a0: &a0 [x]\n"
	for i := range 40 {
		aliasBomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, wanted := range map[string]string{
		minimalSpec + "#" + strings.Repeat("x", MaxBytes): "at most 1 MiB",
		aliasBomb:    "aliases expanded",
		"a: &a [*a]": "aliases expanded",
		"a: &a " + strings.Repeat("x", MaxBytes/4) + "\nb: [*a, *a, *a, *a]": "aliases expanded",
		"a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200):          "nests deeper than",
		"# nothing": "is empty",
		"a: \xff":   "not UTF-8",
	} {
		NewWithT(t).Expect(parse(text)).Error().To(MatchError(ContainSubstring(wanted)))
	}
}

func TestConversionIsSorted(t *testing.T) {
	g := NewWithT(t)
	doc, err := parse(minimalSpec + container(`config: {A: no}, files: [{name: f, mountPath: /, files: {z: "1", a: "2"}}]`) + `
omitServiceFrontend: true
serviceAccount: {global: true, rules: [{verbs: [get]}]}
` + resources(`validatingWebhookConfigurations: {z: [{name: z}], a: [{name: a}]}`))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(doc.YAML()).To(MatchYAML(`
version: 3
serviceAccount: {roles: [{global: true, rules: [{verbs: [get]}]}]}
containers: [{name: c, image: i, envConfig: {A: false}, volumeConfig: [{name: f, mountPath: /, files: [{path: a, content: "2"}, {path: z, content: "1"}]}]}]
kubernetesResources:
  validatingWebhookConfigurations:
  - {name: a, webhooks: [{name: a, clientConfig: {}, sideEffects: null, admissionReviewVersions: null}]}
  - {name: z, webhooks: [{name: z, clientConfig: {}, sideEffects: null, admissionReviewVersions: null}]}`))
}

func TestErrorsAreLimitedAndNeverQuotePasswords(t *testing.T) {
	g := NewWithT(t)
	_, errs := Parse([]byte("version: 2\ncontainers: [{name: a, imageDetails: {imagePath: a, username: a, password: abc,hunter2}, config: {PW: {hunter2}}}]"), nil)
	g.Expect(errs.ToAggregate()).To(MatchError(And(ContainSubstring("lack its quotes"), Not(ContainSubstring("hunter2")))))
	_, errs = Parse([]byte("version: 2\ncontainers: ["+strings.Repeat("{},", 5000)+"]"), nil)
	g.Expect(errs).To(HaveLen(validate.MaxErrors))
}
