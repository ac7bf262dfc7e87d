// Package formula tells the text that a spreadsheet could run when it opens a CSV file.
package formula

import (
	"strconv"
	"strings"
	"unicode"
)

// Is reports whether a spreadsheet could run the text. Numbers, amounts and phone numbers can do no harm.
func Is(text string) bool {
	// Some spreadsheets trim a cell before they look at it.
	for text != "" && (text[0] == ' ' || text[0] == '\n') {
		text = text[1:]
	}
	if text == "" {
		return false
	}
	switch text[0] {
	case '=', '@', '\t', '\r':
		return true
	case '+', '-':
		if isDigitsAndPunctuation(text[1:]) || isAmount(text[1:]) {
			return false
		}
		_, err := strconv.ParseFloat(text, 64)
		return err != nil || strings.Trim(text, "0123456789+-.eE") != ""
	}
	return false
}

// Escape puts an apostrophe before text that a spreadsheet could run.
func Escape(text string) string {
	if Is(text) {
		return "'" + text
	}
	return text
}

// Unescape takes out the apostrophe that [Escape] adds.
func Unescape(text string) string {
	if rest, escaped := strings.CutPrefix(text, "'"); escaped && Is(rest) {
		return rest
	}
	return text
}

func isDigitsAndPunctuation(text string) bool {
	for _, r := range text {
		// From the comma to the 9, ASCII has the hyphen, the point, the slash and the digits.
		if (r < ',' || r > '9') && r != ' ' && r != '\u00a0' && r != '(' && r != ')' {
			return false
		}
	}
	return true
}

// isAmount reports whether the text is one number with a unit on either side, as 5.00 EUR or $5 is.
func isAmount(text string) bool {
	isSign := func(r rune) bool {
		return unicode.Is(unicode.Sc, r) || r == '%' || r == '°' || unicode.Is(unicode.Zs, r)
	}
	number := strings.TrimFunc(text, func(r rune) bool { return isSign(r) || unicode.IsLetter(r) })
	before, _, _ := strings.Cut(text, number)
	// Letters right before the digits would name a cell, as in A1 or A$1.
	namesCell := strings.TrimRightFunc(strings.TrimSuffix(before, "$"), unicode.IsLetter) != strings.TrimSuffix(before, "$")
	return number != "" && !namesCell && strings.Trim(number, "0123456789.,' \u00a0\u202f") == "" && unicode.IsDigit(rune(number[0]))
}
