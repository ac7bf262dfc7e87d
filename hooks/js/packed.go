package js

import (
	"bytes"
	"encoding/gob"
	"errors"
	"math/big"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/entrycodec"
)

// packer is a variable that has come from another process, as [frozenObject.Pack] left it there.
type packer interface{ Pack() ([]byte, error) }

// packedNode is a node whose children are places in a list. Its fields and the shapes' numbers are part of a batch's format.
type packedNode struct {
	Shape                                shape
	Primitive, Undefined, Original, Null bool
	Value                                []byte
	Big                                  *big.Int
	Names                                []string
	Children                             []int
	Class                                string
}

// Pack returns the object in a form that a runtime in another process can take up, as one on another goroutine would.
func (o *frozenObject) Pack() ([]byte, error) {
	if o.err != nil {
		return nil, o.err
	}
	var packed []packedNode
	nodes, places := []*node{o.root}, map[*node]int{o.root: 0}
	for i := 0; i < len(nodes); i++ {
		n := nodes[i]
		p := packedNode{
			Shape: n.shape, Primitive: n.primitive, Undefined: n.undefined, Original: n.original != nil, Null: goja.IsNull(n.original),
			Value: entrycodec.Append(nil, entry.New().Set("v", n.value)), Big: n.big, Names: n.names, Class: n.class,
		}
		for _, child := range n.children {
			if _, listed := places[child]; !listed {
				places[child], nodes = len(nodes), append(nodes, child)
			}
			p.Children = append(p.Children, places[child])
		}
		packed = append(packed, p)
	}
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(packed)
	return out.Bytes(), err
}

func unpack(object packer) *frozenObject {
	var packed []packedNode
	data, err := object.Pack()
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&packed)
	}
	if err != nil {
		return &frozenObject{err: err}
	}
	nodes := make([]node, max(len(packed), 1))
	for i, p := range packed {
		holder, damaged := entrycodec.Decode(p.Value)
		err = errors.Join(err, damaged)
		n := &nodes[i]
		*n = node{shape: p.Shape, primitive: p.Primitive, undefined: p.Undefined, value: holder.Get("v"), big: p.Big, names: p.Names, class: p.Class}
		if p.Null {
			n.original = goja.Null()
		} else if p.Original {
			n.original = goja.Undefined() // a function or a prototype cannot leave its process
		}
		for _, child := range p.Children {
			n.children = append(n.children, &nodes[child])
		}
	}
	return &frozenObject{root: &nodes[0], err: err}
}
