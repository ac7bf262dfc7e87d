package main

import (
	"bufio"
	"encoding/csv"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
)

const bufferSize = 64 << 10

// toCSV runs a job between two buffered files. A failed write shows when the writer is flushed.
func toCSV(from, to string, job func(io.Reader, *csv.Writer) error) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.Create(to)
	if err != nil {
		return err
	}
	writer := csv.NewWriter(bufio.NewWriterSize(out, bufferSize))
	if err = job(bufio.NewReaderSize(in, bufferSize), writer); errors.Is(err, io.EOF) {
		err = nil
	}
	writer.Flush()
	return errors.Join(err, writer.Error(), out.Close())
}

func filterCSV(from, to string) error {
	return toCSV(from, to, func(in io.Reader, out *csv.Writer) error {
		reader := csv.NewReader(in)
		reader.ReuseRecord = true
		header, err := reader.Read()
		if err != nil {
			return err
		}
		given, surname := slices.Index(header, "given"), slices.Index(header, "surname")
		mail, status := slices.Index(header, "mail"), slices.Index(header, "status")
		record := append(slices.Clone(header), "name")
		_ = out.Write(record)
		for {
			row, err := reader.Read()
			if err != nil {
				return err
			}
			if row[status] == "left" {
				continue
			}
			record = append(append(record[:0], row...), row[given]+" "+row[surname])
			record[mail] = strings.ToLower(row[mail])
			_ = out.Write(record)
		}
	})
}

func xmlToCSV(from, to string) error {
	columns := []string{"id", "uid", "given", "surname", "mail", "phone", "department", "title", "city", "status"}
	return toCSV(from, to, func(in io.Reader, out *csv.Writer) error {
		_ = out.Write(columns)
		decoder, record := xml.NewDecoder(in), make([]string, len(columns))
		var text []byte
		for {
			token, err := decoder.Token()
			if err != nil {
				return err
			}
			switch token := token.(type) {
			case xml.StartElement:
				text = text[:0]
			case xml.CharData:
				text = append(text, token...)
			case xml.EndElement:
				if token.Name.Local == "person" {
					_ = out.Write(record)
					clear(record)
				} else if i := slices.Index(columns, token.Name.Local); i >= 0 {
					record[i] = string(text)
				}
			}
		}
	})
}
