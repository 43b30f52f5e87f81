//go:build linux

package bench

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

const systemRoots = "/etc/ssl/certs/ca-certificates.crt"

// certify returns the stand-in's side of TLS, and the variables with which a CLI trusts it. They
// name a copy of the system's roots with one more, so that the CLI loads as many as it would for a provider.
func certify(place scratch) (*tls.Config, []string, error) {
	roots, readErr := os.ReadFile(systemRoots)
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(readErr, keyErr); err != nil {
		return nil, nil, err
	}
	expiry := time.Now().Add(time.Hour)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "rig"}, NotAfter: expiry, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	server := &x509.Certificate{
		Subject: pkix.Name{CommonName: "stand-in"}, NotAfter: expiry, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	authority.NotBefore, server.NotBefore = time.Now().Add(-time.Minute), time.Now().Add(-time.Minute)
	root, rootErr := x509.CreateCertificate(rand.Reader, authority, authority, key.Public(), key)
	leaf, leafErr := x509.CreateCertificate(rand.Reader, server, authority, key.Public(), key)
	bundle := filepath.Join(string(place), "roots.pem")
	err := errors.Join(rootErr, leafErr, writeFile(bundle, string(roots)+string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root}))))
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{leaf}, PrivateKey: key}}, NextProtos: []string{"h2", "http/1.1"}}
	return config, []string{"SSL_CERT_FILE=" + bundle, "NODE_EXTRA_CA_CERTS=" + bundle}, err
}
