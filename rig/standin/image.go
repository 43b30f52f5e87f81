package standin

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // for DecodeConfig
	_ "image/jpeg"
	_ "image/png"
	"net/http"
	"slices"
	"strings"
)

const (
	maxImageBytes  = 10 << 20 // in base64
	maxImageSide   = 8000
	tokensPerImage = 1600
)

// addImageURL is addImage for a data URL. It ignores any other.
func (r *Request) addImageURL(url string) error {
	rest, isData := strings.CutPrefix(url, "data:")
	if !isData {
		return nil
	}
	mediaType, data, _ := strings.Cut(rest, ";base64,")
	return r.addImage(mediaType, data)
}

// addImage checks a picture in base64, and counts it as one instead of as text.
func (r *Request) addImage(mediaType, encoded string) error {
	r.tokens += tokensPerImage - len(encoded)/bytesPerToken
	data, err := base64.StdEncoding.DecodeString(encoded)
	switch actual := http.DetectContentType(data); {
	case err != nil:
		return errors.New("image: invalid base64 data")
	case !slices.Contains([]string{"image/jpeg", "image/png", "image/gif", "image/webp"}, mediaType):
		return fmt.Errorf("image: unsupported media type %.40q", mediaType)
	case actual != mediaType:
		return fmt.Errorf("image was specified using the %s media type, but appears to be %s", mediaType, actual)
	case len(encoded) > maxImageBytes:
		return errors.New("image exceeds 10 MB maximum")
	}
	if size, _, err := image.DecodeConfig(bytes.NewReader(data)); err == nil && max(size.Width, size.Height) > maxImageSide {
		return fmt.Errorf("image dimensions exceed the maximum of %d pixels", maxImageSide)
	}
	return nil
}
