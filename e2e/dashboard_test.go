package e2e

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/chromedp/chromedp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/seedbed-dev/seedbed/devfleet"
)

// browser is one tab of a headless Chromium, on a dashboard of its own.
type browser struct {
	tab context.Context
	// address is the dashboard's root, and login the address with the token, which must be opened first.
	address, login string
	dashboard      *gexec.Session
}

func browse(as user) browser {
	GinkgoHelper()
	b := browser{dashboard: as.start(nil, "dashboard", "--port=0")}
	Eventually(b.dashboard).Should(gbytes.Say("Press"))
	printed := regexp.MustCompile(`(http://[\d.]+:\d+)\S*`).FindStringSubmatch(string(b.dashboard.Out.Contents()))
	b.login, b.address, b.tab = printed[0], printed[1], newTab()
	return b
}

func newTab() context.Context {
	limited, cancel := context.WithTimeout(ctx, 5*time.Minute)
	DeferCleanup(cancel)
	chromium, stop := chromedp.NewExecAllocator(limited, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.Flag("disable-component-update", true), chromedp.StartTimeout(2*time.Minute))...)
	DeferCleanup(stop)
	tab, stop := chromedp.NewContext(chromium)
	DeferCleanup(stop)
	return tab
}

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	GinkgoHelper()
	Expect(chromedp.Do(b.tab, actions...)).To(Succeed())
}

// text returns the text of all elements that a selector matches.
func (b browser) text(selector string) func() (string, error) {
	return func() (string, error) {
		return chromedp.Run(b.tab, chromedp.Evaluate[string](fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent).join("|")`, selector)))
	}
}

var _ = Describe("The dashboard, in a browser", Label("tools"), func() {
	It("shows a cut Seed turn Unhealthy with no reload, while the others stay live", disruptive, func() {
		b := browse(admin())
		card := func(spoke *devfleet.Cluster) func() (string, error) {
			return b.text(`[data-seed="` + spoke.Name + `"]`)
		}
		b.do(chromedp.Navigate(b.login), chromedp.Evaluate[chromedp.Void](`void (document.querySelector(".context").textContent = "never reloaded")`))
		Eventually(card(far)).Should(ContainSubstring("Healthy"))
		b.do(chromedp.Focus(chromedp.CSS(`a[href="/seeds/` + near.Name + `"]`)))

		cut(far)
		Eventually(b.text(".seed:first-child")).Should(And(ContainSubstring(far.Name), ContainSubstring("Unhealthy"), ContainSubstring("Reachable: False")))
		run("box", on(near))
		Eventually(card(near)).Should(And(ContainSubstring("Healthy"), ContainSubstring("1 Running")))
		Expect(b.text(".context")()).To(Equal("never reloaded"))

		By("keeping the focus on the Seed's link, although that has moved")
		b.do(chromedp.KeyEvent("\r"))
		Eventually(b.text("h1, tbody th")).Should(And(HavePrefix("Fleet / "+near.Name), HaveSuffix("|box")))
		run("second", on(near))
		Eventually(b.text("tbody th")).Should(HaveSuffix("|box|second"))
		b.dashboard.Interrupt()
		Eventually(b.text("#stopped:not([hidden])")).Should(ContainSubstring("has stopped"))
	})

	It("shows nothing as healthy once the hub's process has stopped, to an admin or to a tenant", disruptive, func() {
		run("box", on(near))
		stock(1)
		asAdmin, asTenant := browse(admin()), browse(newUser("seedbed-tenant"))
		asAdmin.do(chromedp.Navigate(asAdmin.login))
		asTenant.do(chromedp.Navigate(asTenant.login), chromedp.Navigate(asTenant.address+"/workloads"))
		Eventually(asAdmin.text(".good")).Should(ContainSubstring("Healthy"))
		Eventually(asTenant.text(".good")).Should(ContainSubstring("Running"))

		kill(hub)
		for _, b := range []browser{asAdmin, asTenant} {
			Eventually(b.text("[role=alert]")).Should(ContainSubstring("No hub is running"))
			Expect(b.text(".good")()).To(BeEmpty(), "the page that was open")
			for _, page := range []string{"/", "/seeds/" + near.Name, "/workloads", "/workloads/sandbox/" + namespace + "/box", "/pools"} {
				b.do(chromedp.Navigate(b.address + page))
				Expect(b.text("main")()).To(ContainSubstring("No hub is running"), page)
				Expect(b.text(".good")()).To(BeEmpty(), page)
			}
		}

		restart(hub)
		Eventually(asTenant.text(".good")).Should(ContainSubstring("Stocked"))
	})

	It("lets only its owner in, and empties a list that its owner may no longer see", func() {
		run("box")
		b := browse(newUser("seedbed-tenant"))
		Expect(get(b.address + "/workloads")).To(HaveHTTPStatus(http.StatusUnauthorized))
		b.do(chromedp.Navigate(b.login), chromedp.Navigate(b.address+"/workloads"))
		Eventually(b.text("tbody th")).Should(Equal("box"))
		remove(hub, &rbacv1.RoleBinding{ObjectMeta: named("seedbed-tenant")})
		Eventually(b.text("main")).Should(And(ContainSubstring("You may not see this"), Not(ContainSubstring("Running"))))
	})

	It("lets a tenant search its own workloads by keyboard, and read a log as text", func() {
		run("talker", running(`echo '<b>Container</b>'; trap exit TERM; sleep inf & wait`))
		await(apply("waiter", selecting("no=such")), beUnplaced())
		b := browse(newUser("seedbed-tenant"))
		b.do(chromedp.Navigate(b.login))
		Eventually(b.text("main")).Should(ContainSubstring("You may not see this"))

		b.do(chromedp.Navigate(b.address + "/workloads"))
		Eventually(b.text("tbody tr")).Should(MatchRegexp(`(?s)waiter.*NoSeedFits.*talker`))
		b.do(chromedp.KeyEvent("/talk"))
		Eventually(b.text("tbody th")).Should(Equal("talker"))
		b.do(chromedp.Focus(chromedp.CSS("tbody th a")), chromedp.KeyEvent("\r"))
		Eventually(b.text("#log pre")).Should(ContainSubstring("Container"))
		Expect(b.text("#log b")()).To(BeEmpty())

		b.do(chromedp.Navigate(b.address + "/pools"))
		stock(2)
		createClaim("picky", `createOnNoStock: false`, "no=such")
		Eventually(b.text("[data-pool], tbody tr")).Should(MatchRegexp(`(?s)warm.*1 claim waiting.*2 of 2 members ready.*picky.*0 of 1.*NoStock`))
	})
})
