package picture

import (
	"bytes"
	"encoding/binary"
	"image"
)

// exif returns the TIFF block of a JPEG's EXIF segment, or nil.
func exif(jpeg []byte) []byte {
	const app1, startOfScan = 0xe1, 0xda
	for rest := jpeg[2:]; len(rest) >= 4 && rest[0] == 0xff && rest[1] != startOfScan; {
		end := 2 + int(binary.BigEndian.Uint16(rest[2:]))
		if end < 4 || end > len(rest) {
			break
		}
		if tiff, ok := bytes.CutPrefix(rest[4:end], []byte("Exif\x00\x00")); ok && rest[1] == app1 {
			return tiff
		}
		rest = rest[end:]
	}
	return nil
}

// orientation returns the EXIF tag of that name, or 0.
func orientation(tiff []byte) uint16 {
	const tag, entrySize = 0x0112, 12
	if len(tiff) < 8 {
		return 0
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	start := int64(order.Uint32(tiff[4:]))
	if start+2 > int64(len(tiff)) {
		return 0
	}
	for n, rest := order.Uint16(tiff[start:]), tiff[start+2:]; n > 0 && len(rest) >= entrySize; n, rest = n-1, rest[entrySize:] {
		if order.Uint16(rest) == tag {
			return order.Uint16(rest[8:])
		}
	}
	return 0
}

// upright turns the pixels as an orientation says, since encoding drops the tag.
func upright(img image.Image, orientation uint16) image.Image {
	if orientation < 2 || orientation > 8 {
		return img
	}
	size, quarter := img.Bounds().Size(), (orientation-1)%4
	transposed, mirrored, flipped := orientation > 4, quarter == 1 || quarter == 2, quarter >= 2
	if transposed {
		size.X, size.Y = size.Y, size.X
	}
	turned := image.NewRGBA(image.Rectangle{Max: size})
	for y := range size.Y {
		for x := range size.X {
			from := image.Pt(x, y)
			if mirrored {
				from.X = size.X - 1 - x
			}
			if flipped {
				from.Y = size.Y - 1 - y
			}
			if transposed {
				from.X, from.Y = from.Y, from.X
			}
			turned.Set(x, y, img.At(from.X, from.Y))
		}
	}
	return turned
}
