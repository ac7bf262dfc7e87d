package structs

import (
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/loopline/loopline/entry"
)

// toValue returns a field's value. cell is gocsv's text for it.
func toValue(v reflect.Value, cell string) (entry.Value, error) {
	switch kind := v.Kind(); {
	case !v.IsValid(), (kind == reflect.Slice || kind == reflect.Map) && v.IsNil():
		return entry.Value{}, nil
	case isList(v.Type()):
		return toList(v)
	case cell == "" && kind != reflect.String && !spellsItself(v.Type()) && !v.IsZero():
		return entry.Value{}, fmt.Errorf(`a %s has no text; give it a MarshalCSV method, or the tag csv:"-"`, v.Type())
	}
	return entry.Text(exactText(v, cell)), nil
}

// exactText corrects the text of a time whose offset has seconds, as those before 1900 do. RFC 3339 would drop them.
func exactText(v reflect.Value, text string) string {
	if instant, ok := reflect.TypeAssert[time.Time](v); ok {
		if _, offset := instant.Zone(); offset%60 != 0 {
			return instant.UTC().Format(time.RFC3339Nano)
		}
	}
	return text
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// toList gives each element that is no string the text that JSON has for it.
func toList(list reflect.Value) (entry.Value, error) {
	if isBytes(list.Type()) {
		return entry.Bytes(list.Bytes()), nil
	}
	items := make([]entry.Value, list.Len())
	for i := range items {
		element := follow(list.Index(i))
		switch {
		case !element.IsValid():
		case element.Kind() == reflect.String:
			items[i] = entry.Text(element.String())
		default:
			encoded, err := json.Marshal(list.Index(i).Interface())
			if err != nil {
				return entry.Value{}, err
			}
			if items[i] = fromJSON(encoded); !items[i].IsNull() {
				items[i] = entry.Text(exactText(element, items[i].String()))
			}
		}
	}
	return entry.Array(items...), nil
}

func fromJSON(encoded []byte) entry.Value {
	var text *string
	switch {
	case json.Unmarshal(encoded, &text) != nil:
		return entry.Text(string(encoded))
	case text == nil:
		return entry.Value{}
	}
	return entry.Text(*text)
}

// itemsOf takes apart the JSON in which a file or a text column holds an array.
func itemsOf(value entry.Value) []entry.Value {
	var encoded []json.RawMessage
	if value.Kind() != entry.KindText || json.Unmarshal(value.Bytes(), &encoded) != nil || encoded == nil {
		return slices.Collect(value.Values())
	}
	items := make([]entry.Value, len(encoded))
	for i := range items {
		items[i] = fromJSON(encoded[i])
	}
	return items
}

func setList(list reflect.Value, value entry.Value) error {
	if kind := value.At(0).Kind(); isBytes(list.Type()) && value.Len() == 1 && (kind == entry.KindBytes || kind == entry.KindText) {
		list.SetBytes(value.At(0).Bytes())
		return nil
	}
	items := itemsOf(value)
	if list.Kind() == reflect.Slice {
		list.Set(reflect.MakeSlice(list.Type(), len(items), len(items)))
	}
	if len(items) != list.Len() {
		return fmt.Errorf("it has %d values, and its field holds %d", len(items), list.Len())
	}
	for i, item := range items {
		if item.Kind() == entry.KindNull {
			continue
		}
		if err := setElement(allocate(list.Index(i)), item); err != nil {
			return err
		}
	}
	return nil
}

func setElement(element reflect.Value, item entry.Value) error {
	if element.Kind() == reflect.String {
		element.SetString(item.String())
		return nil
	}
	text, err := toCell(element.Type(), entry.New().Set("an element", item), "an element")
	if err != nil {
		return err
	}
	target := element.Addr().Interface()
	if json.Unmarshal([]byte(text), target) != nil && json.Unmarshal(entry.Text(text).AppendJSON(nil), target) != nil {
		return fmt.Errorf("an element of the type %s cannot hold %.60q", element.Type(), text)
	}
	keepDigits(element, text)
	return nil
}

// toCell returns an attribute's one value, spelt as gocsv spells that type.
func toCell(t reflect.Type, e *entry.Entry, name string) (string, error) {
	value := e.Get(name)
	switch {
	case value.Len() > 1:
		return "", fmt.Errorf("%s has %d values, and its field holds one", name, value.Len())
	case t.Kind() == reflect.Interface:
		return "", fmt.Errorf("%s has the type %s, which does not say what %.60q should become", name, t, value.At(0).String())
	case t == reflect.TypeFor[time.Duration]():
		if span, err := time.ParseDuration(value.At(0).String()); err == nil {
			return strconv.FormatInt(int64(span), 10), nil
		}
		return decimalCell(e, name)
	case t == reflect.TypeFor[time.Time]():
		instant, err := e.Time(name)
		return instant.Format(time.RFC3339Nano), err
	case isNumber(t), t == reflect.TypeFor[big.Int](), t == reflect.TypeFor[big.Float]():
		cell, err := decimalCell(e, name)
		if err != nil && isNumber(t) && has[fmt.Stringer](t) {
			err = fmt.Errorf("%w; to read what its String method writes, %s needs an UnmarshalText method", err, t)
		}
		return cell, err
	}
	return value.At(0).String(), nil
}

// decimalCell spells a number so that no parser can take it for octal or hexadecimal.
func decimalCell(e *entry.Entry, name string) (string, error) {
	n, err := e.Decimal(name)
	if err != nil {
		return "", err
	}
	digits, _ := n.FloatPrec()
	return n.FloatString(digits), nil
}

// digitsOf spells a number as decimalCell does, whatever methods its type has.
func digitsOf(number reflect.Value) string {
	switch {
	case number.CanInt():
		return strconv.FormatInt(number.Int(), 10)
	case number.CanUint():
		return strconv.FormatUint(number.Uint(), 10)
	}
	return strconv.FormatFloat(number.Float(), 'f', -1, number.Type().Bits())
}

// keepDigits gives a big.Float room for all the digits of its text. By itself it reads them into 64 bits.
func keepDigits(v reflect.Value, text string) {
	const bitsPerDigit = 4
	if number, ok := reflect.TypeAssert[*big.Float](v.Addr()); ok {
		number.SetPrec(max(number.Prec(), uint(bitsPerDigit*len(text)))).SetString(text)
	}
}
