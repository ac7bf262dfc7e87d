package remote

import (
	"fmt"
	"maps"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/scripting"
	"github.com/loopline/loopline/internal/scripting/rawvars"
)

// packer is a script's object that can go to another process as it is, and not only as a value.
type packer interface{ Pack() ([]byte, error) }

// packedObject is such an object on arrival. The script's runtime unpacks it.
type packedObject struct {
	value  entry.Value
	packed []byte
}

func (o packedObject) Value() entry.Value     { return o.value.Clone() }
func (o packedObject) Copy() scripting.Object { return o }
func (o packedObject) Pack() ([]byte, error)  { return o.packed, nil }

// homes returns the line and the lines that it calls, each by the number that it has in every process.
func (f *Fiber) homes() map[int]*program.Home {
	homes := map[int]*program.Home{0: f.Line.Root.Home}
	for _, s := range f.Line.Steps {
		if s.Callee != nil {
			homes[s.ID] = s.Callee
		}
	}
	return homes
}

// changedVars returns the variables that are not as declared, and apart from them those that hold a secret. A declared value
// stays out of the queue, since it may come from the environment.
func (f *Fiber) changedVars(declared map[string]entry.Value) (changed, secret []wireVar, err error) {
	homes := f.homes()
	for _, number := range slices.Sorted(maps.Keys(homes)) {
		vars, start := f.Vars[homes[number]], homes[number].Vars
		if number == 0 {
			start = declared
		}
		if vars == nil {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(start)) {
			if _, exists := rawvars.Of(vars).Load(name); !exists {
				changed = append(changed, wireVar{Home: number, Name: name})
			}
		}
		for _, name := range vars.Names() {
			variable, _ := rawvars.Of(vars).Load(name)
			value := vars.Get(name)
			if first, ok := start[name]; ok && isUnchanged(variable, value, first) {
				continue
			}
			sent := wireVar{Home: number, Name: name, Value: encodeValues(value)}
			if variable.Object != nil {
				if object, ok := variable.Object.Copy().(packer); ok {
					if sent.Object, err = object.Pack(); err != nil {
						return nil, nil, fmt.Errorf("vars.%s cannot go to another process: %w", name, err)
					}
				}
			}
			if f.Secrets.Attribute(name, value).Equal(value) {
				changed = append(changed, sent)
			} else {
				secret = append(secret, sent)
			}
		}
	}
	return changed, secret, nil
}

// isUnchanged takes an empty object for changed, as it may be a Set or a Map in place of a declared list.
func isUnchanged(variable scripting.Variable, value, declared entry.Value) bool {
	return value.Kind() == declared.Kind() && value.Equal(declared) &&
		(variable.Object == nil || !value.IsNull() && (value.Kind() != entry.KindNested || len(value.Entry().Names()) > 0))
}

// varsForWorkers returns the variables that a lane's first batch brings.
func (f *Fiber) varsForWorkers(declared map[string]entry.Value) ([]wireVar, error) {
	changed, secret, err := f.changedVars(declared)
	for _, v := range secret {
		if own := f.Line.Root.Home; v.Home != 0 || !f.Vars[own].Get(v.Name).Equal(own.Vars[v.Name]) {
			return nil, errs.Fatal(fmt.Errorf("vars.%s holds a secret, and none may enter the queue of flowControl's processes: "+
				"have the workers set it, from their environment or in a step after flowControl", v.Name))
		}
		f.WarnOnce("secret variable "+v.Name, func() string {
			return fmt.Sprintf("vars.%s holds a secret, so the workers do not get the value that was set, and use their own", v.Name)
		})
	}
	return changed, err
}

// applyVars sets variables that have come from another process.
func (f *Fiber) applyVars(sent []wireVar) error {
	homes := f.homes()
	for _, v := range sent {
		if homes[v.Home] == nil {
			return errDamagedBatch
		}
		vars := f.Vars.Of(homes[v.Home])
		if v.Value == nil {
			vars.Delete(v.Name)
			continue
		}
		switch values, err := decodeValues(v.Value); {
		case err != nil || len(values) != 1:
			return errDamagedBatch
		case v.Object != nil:
			rawvars.Of(vars).Store(v.Name, scripting.Variable{Object: packedObject{values[0], v.Object}})
		default:
			vars.Set(v.Name, values[0])
		}
	}
	return nil
}

// revertVars gives variables their declared values again.
func (f *Fiber) revertVars(changed []wireVar) {
	homes := f.homes()
	for _, v := range changed {
		vars := f.Vars.Of(homes[v.Home])
		if declared, ok := homes[v.Home].Vars[v.Name]; ok {
			vars.Set(v.Name, declared.Clone())
		} else {
			vars.Delete(v.Name)
		}
	}
}

func sameVars(a, b []wireVar) bool {
	return slices.EqualFunc(a, b, func(a, b wireVar) bool {
		return a.Home == b.Home && a.Name == b.Name && slices.Equal(a.Value, b.Value) && slices.Equal(a.Object, b.Object)
	})
}
