package fileconn

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
)

const (
	defaultGzipRatio = 300
	freeGzipSize     = 32 << 20
)

// layer is one way in which a file is packed.
type layer uint8

const (
	gzipLayer layer = iota + 1
	pgpLayer
	zipLayer
)

var layersByExtension = map[string]layer{".gz": gzipLayer, ".pgp": pgpLayer, ".gpg": pgpLayer, ".zip": zipLayer}

// packing is what the extensions of a name say.
type packing struct {
	// layers has the outermost first. A zip is the last, as its members have names of their own.
	layers []layer
	// inner is the name without their extensions.
	inner string
}

// armourExtension is that of an OpenPGP message as text, and also of some plain formats.
const armourExtension = ".asc"

// packingOf takes .asc for OpenPGP if there are keys, or if it follows the extension of a format, as in a.csv.asc.
func (c Config) packingOf(name string) packing {
	p := packing{inner: name}
	for !p.has(zipLayer) {
		extension := filepath.Ext(p.inner)
		next := layersByExtension[strings.ToLower(extension)]
		rest := strings.TrimSuffix(p.inner, extension)
		if isArmoured(p.inner) && (c.PGP.hasKeys() || c.parserFor(rest) != nil) {
			next = pgpLayer
		}
		if next == 0 {
			break
		}
		p.layers, p.inner = append(p.layers, next), rest
	}
	return p
}

func isArmoured(name string) bool { return strings.EqualFold(filepath.Ext(name), armourExtension) }

func (p packing) has(l layer) bool { return slices.Contains(p.layers, l) }

// isWritable reports whether it is at most gzip inside OpenPGP.
func (p packing) isWritable() bool {
	rest := p.layers
	for _, l := range []layer{pgpLayer, gzipLayer} {
		if len(rest) > 0 && rest[0] == l {
			rest = rest[1:]
		}
	}
	return len(rest) == 0
}

// limit bounds what a file unpacks to. It counts from the file as it is stored, so that layers cannot multiply it.
type limit struct {
	// ratio is not positive for no limit.
	ratio int64
	// earlier is what the members before this one have unpacked to.
	earlier int64
}

// isExceeded reports whether the unpacked bytes, less a free allowance, are more than ratio times the stored bytes.
func (l limit) isExceeded(unpacked, stored, free int64) bool {
	return l.ratio > 0 && (l.earlier+unpacked-free)/l.ratio > stored
}

// most returns what a file of that size may unpack to. A negative size is unknown.
func (l limit) most(stored int64) int64 {
	const endless = math.MaxInt64 / 2
	if l.ratio <= 0 || stored < 0 || stored >= endless/l.ratio {
		return endless
	}
	return 2*freeGzipSize + l.ratio*stored
}

func (l limit) refusal() error {
	return fmt.Errorf("the file unpacks to more than %d times its size; if that is right, raise maxGzipRatio", l.ratio)
}
