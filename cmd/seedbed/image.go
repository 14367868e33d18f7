//go:build image

package main

// The image has no file of root certificates, and a spoke may have a certificate from a public authority.
import _ "golang.org/x/crypto/x509roots/fallback"
