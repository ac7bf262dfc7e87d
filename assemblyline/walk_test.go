package assemblyline_test

import (
	"fmt"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/hooks"
)

func ExampleWalk() {
	var show func(indent string, steps []assemblyline.Step)
	show = func(indent string, steps []assemblyline.Step) {
		for i, node := range assemblyline.Walk(steps) {
			fmt.Printf("%s%d %s %q disabled=%t connector=%t\n", indent, i, node.Verb, node.Name, node.Disabled, node.Connector != nil)
			for _, branch := range node.Branches {
				show(indent+branch.Label+": ", branch.Steps)
			}
			show(indent+"onError: ", assemblyline.StepsOf(node.Hooks[hooks.OnError]))
		}
	}
	skip := &assemblyline.Script{Hook: hooks.SkipEntry()}
	show("", []assemblyline.Step{
		assemblyline.Disabled(nil),
		&assemblyline.If{
			Then: []assemblyline.Step{&assemblyline.Update{Name: "Save", Hooks: hooks.Set{hooks.OnError: assemblyline.Steps(skip)}}},
			Else: []assemblyline.Step{assemblyline.Disabled(&assemblyline.Delete{Name: "Drop"})},
		},
	})
	// Output:
	// 1 if "" disabled=false connector=false
	// then: 0 update "Save" disabled=false connector=true
	// then: onError: 0 skipEntry "" disabled=false connector=false
	// else: 0 delete "Drop" disabled=true connector=true
}
