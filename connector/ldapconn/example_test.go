package ldapconn_test

import (
	"fmt"

	"github.com/loopline/loopline/connector/ldapconn"
)

func ExampleConfig() {
	people := ldapconn.Config{
		URL:     []string{"ldaps://ldap1.example.com", "ldaps://ldap2.example.com"},
		Base:    "ou=people,dc=example,dc=com",
		Filter:  "(objectClass=inetOrgPerson)",
		Changes: "syncrepl",
	}
	fmt.Println(people.Check(), people.Modes())
	// Output: <nil> iterate, resume
}
