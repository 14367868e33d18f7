// Package agent is the program that serves a Sandbox's processes, terminals and files to E2B's SDKs and to "seedbed exec". It runs only on
// Linux. Its protocol is in internal/agentapi, and internal/render/agentpod adds it to a Pod.
//
// An init container copies the program to a volume (install.go), and a postStart hook starts it in the Sandbox's first container. So it has
// that container's user, environment and files, and the image needs no change. If it dies, the seedlet starts it again with the next
// connection. The workload can tamper with it, so nothing that it says is trusted outside its own Sandbox.
//
// It imports no Kubernetes library, because every Sandbox pays for its size.
package agent
