package mysql

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/loopline/loopline/connector/sqlconn/internal/decimal"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/convert"
)

// largestScale is the most digits after the point that every server keeps. Such a column is read without its last zeros.
const largestScale = 30

var (
	toDecimal, _   = convert.New("decimal", "", "")
	toTimestamp, _ = convert.New("timestamp", "", "")
)

// Coerce refuses what the server would cut or round, which even strict mode allows for fractions and for spaces.
func (c codec) Coerce(col *schema.Column, v entry.Value) (entry.Value, error) {
	switch {
	case col.Kind == schema.KindAny:
		return v, nil
	case col.Kind == schema.KindText || col.Kind == schema.KindPadded:
		return c.coerceText(col, v.String())
	case col.Kind == schema.KindBytes:
		return c.coerceBytes(col, v)
	case col.Kind == schema.KindEnum && slices.Contains(col.Labels, v.String()):
		return entry.Text(v.String()), nil
	case c.typeName == "set":
		return coerceSet(col, v.String())
	case col.IsBlank(v):
		return entry.Value{}, nil
	}
	switch col.Kind {
	case schema.KindBool, schema.KindInt:
		return c.coerceInteger(col, v)
	case schema.KindDecimal:
		return c.coerceDecimal(col, v)
	case schema.KindFloat:
		return coerceFloat(col, v)
	case schema.KindDate, schema.KindTime:
		return coerceTime(col, v)
	case schema.KindEnum:
		at, err := findLabel(col, v.String())
		if err != nil {
			return v, err
		}
		return entry.Text(col.Labels[at]), nil
	case schema.KindOther:
		if c.typeName == "time" {
			return coerceClock(col, v.String())
		}
		address, err := netip.ParseAddr(v.String())
		return entry.Text(address.String()), err
	}
	return col.CoerceStandard(v)
}

func (c codec) coerceText(col *schema.Column, text string) (entry.Value, error) {
	if col.Kind == schema.KindPadded {
		text = strings.TrimRight(text, " ")
	}
	if !utf8.ValidString(text) {
		return entry.Value{}, errors.New("the text is not valid UTF-8")
	}
	if col.Sized && len(text) > col.Size {
		if c.countsBytes {
			return entry.Value{}, fmt.Errorf("the value is too long: it has %d bytes, and %d fit", len(text), col.Size)
		}
		if count := utf8.RuneCountInString(text); count > col.Size {
			return entry.Value{}, fmt.Errorf("the value is too long: it has %d characters, and %d fit", count, col.Size)
		}
	}
	if c.collation != nil {
		return entry.Text(text), c.collation.check(text)
	}
	return entry.Text(text), nil
}

func (c codec) coerceBytes(col *schema.Column, v entry.Value) (entry.Value, error) {
	v, _ = col.CoerceStandard(v)
	switch size := len(v.Bytes()); {
	case col.Sized && size > col.Size:
		return v, fmt.Errorf("the value is too long: it has %d bytes, and %d fit", size, col.Size)
	case col.Sized && c.typeName == "binary":
		return entry.Bytes(slices.Concat(v.Bytes(), make([]byte, col.Size-size))), nil
	}
	return v, nil
}

// coerceInteger also takes a number for a boolean, since tinyint(1) holds any that tinyint does.
func (c codec) coerceInteger(col *schema.Column, v entry.Value) (entry.Value, error) {
	held, err := col.Convert(v)
	switch {
	case err == nil && col.Kind == schema.KindBool:
		return held, nil
	case v.Kind() == entry.KindBool:
		held = entry.Int(bit(v))
	case err != nil:
		number, notNumber := toDecimal(v)
		d := decimal.Parse(number.String())
		if notNumber != nil || d.Exponent < 0 || d.Whole() > len(allRows) {
			return v, err
		}
		held = integer(d.Plain())
	}
	if !c.fits(held) {
		return v, fmt.Errorf("%s is out of range for the type %s", held, c.typeLabel())
	}
	return held, nil
}

func (c codec) fits(v entry.Value) bool {
	switch n := v.Int(); {
	case v.Kind() != entry.KindInt:
		_, err := strconv.ParseUint(v.String(), 10, 64)
		return err == nil && c.unsigned && c.bits == 64
	case c.typeName == "year": // the server would read 24 as 2024
		return n == 0 || n >= 1901 && n <= 2155
	case c.unsigned:
		return n >= 0 && bits.Len64(uint64(n)) <= c.bits
	default:
		return n>>(c.bits-1) == 0 || n>>(c.bits-1) == -1
	}
}

func (c codec) typeLabel() string {
	if c.unsigned && c.typeName != "bit" {
		return c.typeName + " unsigned"
	}
	return c.typeName
}

func (c codec) coerceDecimal(col *schema.Column, v entry.Value) (entry.Value, error) {
	v, err := col.Unsized().CoerceStandard(v)
	if err != nil {
		return v, err
	}
	d := decimal.Parse(v.String())
	switch {
	case c.unsigned && d.Sign != "":
		return v, fmt.Errorf("%.60s is out of range for the type %s", v.String(), c.typeLabel())
	case !col.Sized:
		return entry.Decimal(d.Plain())
	case -d.Exponent > col.Scale:
		return v, wouldRound(v, col.Scale)
	}
	if v, err = col.RoundDecimal(d); err == nil && col.Scale == largestScale {
		return entry.Decimal(d.Plain())
	}
	return v, err
}

func wouldRound(v entry.Value, scale int) error {
	return fmt.Errorf("%.60s would be rounded to %d digits after the point; round it in the map, or let the column keep more", v.String(), scale)
}

func coerceFloat(col *schema.Column, v entry.Value) (entry.Value, error) {
	held, err := col.CoerceStandard(v)
	if err != nil {
		return v, err
	}
	given, _ := col.Convert(v)
	switch d := decimal.Parse(held.String()); {
	case held.Float() != given.Float():
		return v, fmt.Errorf("%.60s would be rounded to %s; round it in the map, or make the column a decimal", v.String(), held)
	case col.Scale >= 0 && -d.Exponent > col.Scale:
		return v, wouldRound(v, col.Scale)
	}
	return held, nil
}

func coerceTime(col *schema.Column, v entry.Value) (entry.Value, error) {
	if v.Kind() == entry.KindText && isZeroDate(v.String()) {
		return entry.Value{}, nil
	}
	held, err := col.CoerceStandard(v)
	if err != nil {
		return v, err
	}
	if year := held.Time().Year(); year < 0 || year > 9999 {
		return v, fmt.Errorf("%s is out of range for a date", v)
	}
	if col.Kind == schema.KindDate && v.Kind() != entry.KindDate && len(v.String()) > len(time.DateOnly) {
		if instant, err := toTimestamp(v); err == nil && instant.Time().Format("150405.999999999") != "000000" {
			return v, fmt.Errorf("%s would lose its time of day; give the map item as: date", v)
		}
	}
	if col.Sized && held.Time().Nanosecond()%int(math.Pow10(9-col.Scale)) != 0 {
		return v, wouldRound(v, col.Scale)
	}
	return held, nil
}

var clockText = regexp.MustCompile(`^(-?)(\d{1,3})(:[0-5]\d)(?:(:[0-5]\d)(?:\.(\d+))?)?$`)

// coerceClock spells a time of day, or a length of time, as the server does.
func coerceClock(col *schema.Column, text string) (entry.Value, error) {
	parts := clockText.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return entry.Value{}, fmt.Errorf("%.60q is not a time such as 08:30:00", text)
	}
	hours, _ := strconv.Atoi(parts[2])
	clock, fraction := fmt.Sprintf("%s%02d%s%s", parts[1], hours, parts[3], cmp.Or(parts[4], ":00")), strings.TrimRight(parts[5], "0")
	if col.Scale >= 0 && len(fraction) > col.Scale {
		return entry.Value{}, wouldRound(entry.Text(text), col.Scale)
	}
	fraction += strings.Repeat("0", max(0, col.Scale-len(fraction)))
	return entry.Text(strings.TrimSuffix(clock+"."+fraction, ".")), nil
}

// findLabel takes no number for a label's place, as the server would.
func findLabel(col *schema.Column, text string) (int, error) {
	at := slices.Index(col.Labels, text)
	if at < 0 {
		at = slices.IndexFunc(col.Labels, func(label string) bool { return strings.EqualFold(label, strings.TrimRight(text, " ")) })
	}
	if at < 0 {
		return 0, fmt.Errorf("%.60q is not one of %s", text, strings.Join(col.Labels, ", "))
	}
	return at, nil
}

// coerceSet puts labels with commas between them in the order of the type.
func coerceSet(col *schema.Column, text string) (entry.Value, error) {
	chosen := make([]string, len(col.Labels))
	for label := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		at, err := findLabel(col, label)
		if err != nil {
			return entry.Value{}, err
		}
		chosen[at] = col.Labels[at]
	}
	return entry.Text(strings.Join(slices.DeleteFunc(chosen, func(label string) bool { return label == "" }), ",")), nil
}
