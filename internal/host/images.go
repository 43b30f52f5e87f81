package host

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
)

// SaveImage returns where an attached image now lies for tools and commands to
// read. A model that only sees one cannot put it into the repository.
func (h *Host) SaveImage(data []byte) (string, error) {
	digest := sha256.Sum256(data)
	file := filepath.Join(h.Log.Folder(), fmt.Sprintf("image-%x.%s", digest[:6], path.Base(http.DetectContentType(data))))
	if info, err := os.Stat(file); err == nil && info.Size() == int64(len(data)) { // a command may be reading it
		return file, nil
	}
	return file, os.WriteFile(file, data, 0o600)
}
