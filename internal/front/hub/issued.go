package hub

import "github.com/tutti/tutti"

// lastRun is where the home's hub last listened, and the hash of its token.
type lastRun struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

func lastRunOf(r *tutti.Runtime) tutti.Records[lastRun] {
	return tutti.RecordsOf[lastRun](r, "hub.last")
}

// Issuer returns where the home's hub last listened if token is one of its own, and else "".
func Issuer(r *tutti.Runtime, token string) (url string) {
	last, _, _ := lastRunOf(r).Get("") // with no store there was no hub
	if _, named, _ := DevicesOf(r).paired.Get(hash(token)); named || last.Token == hash(token) {
		return last.URL
	}
	return ""
}
