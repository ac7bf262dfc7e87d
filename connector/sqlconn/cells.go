package sqlconn

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A cell is a value as a driver gives or takes it. In IDs, spools and stored cursors it is spelt as a tag, a
// length, a colon and that many bytes.
const (
	tagNull  = 'n'
	tagText  = 's'
	tagBytes = 'x'
	tagInt   = 'i'
	tagFloat = 'f'
	tagBool  = 'b'
	tagTime  = 't'
)

var errCells = errors.New("a row's key or a stored cursor is damaged")

func appendTagged(out []byte, tag byte, text string) []byte {
	return append(append(strconv.AppendInt(append(out, tag), int64(len(text)), 10), ':'), text...)
}

func appendCell(out []byte, cell any) []byte {
	switch cell := cell.(type) {
	case string:
		return appendTagged(out, tagText, cell)
	case []byte:
		return appendTagged(out, tagBytes, string(cell))
	case int64:
		return appendTagged(out, tagInt, strconv.FormatInt(cell, 10))
	case float64:
		return appendTagged(out, tagFloat, strconv.FormatFloat(cell, 'g', -1, 64))
	case bool:
		return appendTagged(out, tagBool, strconv.FormatBool(cell))
	case time.Time:
		_, offset := cell.Zone()
		return appendTagged(out, tagTime, fmt.Sprint(cell.Unix(), cell.Nanosecond(), offset))
	}
	return appendTagged(out, tagNull, "")
}

func appendCells(out []byte, cells []any) []byte {
	for _, cell := range cells {
		out = appendCell(out, cell)
	}
	return out
}

// parseCells reads exactly count cells.
func parseCells(text string, count int) ([]any, error) {
	cells := make([]any, 0, count)
	for text != "" {
		length, rest, _ := strings.Cut(text[1:], ":")
		size, err := strconv.Atoi(length)
		if err != nil || size < 0 || size > len(rest) {
			return nil, errCells
		}
		var cell any
		switch body := rest[:size]; text[0] {
		case tagText:
			cell = body
		case tagBytes:
			cell = []byte(body)
		case tagInt:
			cell, err = strconv.ParseInt(body, 10, 64)
		case tagFloat:
			cell, err = strconv.ParseFloat(body, 64)
		case tagBool:
			cell, err = strconv.ParseBool(body)
		case tagTime:
			var seconds, nanos, offset int64
			_, err = fmt.Sscan(body, &seconds, &nanos, &offset)
			cell = time.Unix(seconds, nanos).In(time.FixedZone("", int(offset)))
		}
		if err != nil {
			return nil, errCells
		}
		cells, text = append(cells, cell), rest[size:]
	}
	if len(cells) != count {
		return nil, errCells
	}
	return cells, nil
}
