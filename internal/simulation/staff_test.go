package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// person is what the source system knows of someone. No two people ever have the same id or login.
type person struct {
	employed               bool
	id, login, mail, title string
	file                   int
	// second is a further contract, which has a row of its own.
	second *contract
}

type contract struct {
	file int
	// title is empty if it is the person's.
	title string
}

// event is a lasting change to one person. One that makes no sense for the person or the line does nothing, so any part
// of a week is a week too.
type event struct {
	kind   eventKind
	person int
}

type eventKind int

const (
	joins eventKind = iota // or is hired again
	joinsWithLeaversMail
	leaves
	changesTitle
	changesLogin
	changesLoginAndTitle
	changesCase
	changesID
	changesFile
	changesBack
	gainsContract
	gainsOtherContract // with another title
	losesContract
	fileEmpties // everyone in the person's file leaves
	manyLeave   // two in five
	mostLeave   // three in four
)

// staff is the source system. It knows people by number.
type staff struct {
	design design
	people map[int]person
	// earlier has each person as they were before their latest change.
	earlier map[int]person
	serial  int
}

func newStaff(d design) *staff {
	return &staff{design: d, people: map[int]person{}, earlier: map[int]person{}}
}

// personOf returns the number of the person who has or had a login, or 0.
func personOf(login string) (number int) {
	_, _ = fmt.Sscanf(strings.ToLower(login), "user%d", &number)
	return number
}

func (s *staff) numbers() []int { return slices.Sorted(maps.Keys(s.people)) }

func (s *staff) fresh(prefix string) string {
	s.serial++
	return fmt.Sprint(prefix, s.serial)
}

func (s *staff) apply(e event) {
	p, known := s.people[e.person]
	switch {
	case e.kind == joins || e.kind == joinsWithLeaversMail:
		if !known {
			p = s.newcomer(e)
			s.people[e.person] = p
		}
		p.employed = true
		s.set(e.person, p)
	case !known:
	case e.kind == changesBack:
		s.set(e.person, s.earlier[e.person])
	case e.kind == fileEmpties:
		s.dismiss(func(_ int, other person) bool { return other.file == p.file || other.second != nil })
	case e.kind == manyLeave:
		s.dismiss(func(number int, _ person) bool { return (number+e.person)%5 < 2 })
	case e.kind == mostLeave:
		s.dismiss(func(number int, _ person) bool { return number%4 != e.person%4 })
	case p.employed:
		s.set(e.person, s.changed(e, p))
	}
}

func (s *staff) newcomer(e event) person {
	name := fmt.Sprint("user", e.person)
	p := person{id: fmt.Sprint(e.person), login: name, mail: name + "@example.com", title: "Clerk", file: e.person % len(s.design.files())}
	if e.kind == joinsWithLeaversMail {
		for _, number := range s.numbers() {
			if !s.people[number].employed {
				p.mail = s.people[number].mail
			}
		}
	}
	return p
}

func (s *staff) changed(e event, p person) person {
	d := s.design
	// Under an OR link each person keeps one of the two values for good, or a run that missed a day could not find them.
	keepsLogin := d.link == byEither && e.person%2 == 0
	otherFile := (p.file + 1) % len(d.files())
	// Under delta, only a key of its own tells a second row from the first in the same file.
	mayHaveTwoRows := d.sync == prune || d.sync == delta && (d.twoFiles || d.key == contractKey)
	switch {
	case e.kind == leaves:
		p.employed = false
	case e.kind == changesTitle:
		p.title = s.fresh("Title")
	case e.kind == changesLoginAndTitle:
		p = s.changed(event{changesTitle, e.person}, s.changed(event{changesLogin, e.person}, p))
	case e.kind == changesLogin && !keepsLogin:
		p.login = s.fresh(fmt.Sprint("user", e.person, "v"))
	case e.kind == changesCase && p.login == strings.ToLower(p.login):
		p.login = strings.ToUpper(p.login)
	case e.kind == changesCase:
		p.login = strings.ToLower(p.login)
	case e.kind == changesID && (keepsLogin || d.link == byLogin):
		p.id = s.fresh(fmt.Sprint(e.person, "v"))
	case e.kind == changesFile && d.sync != resume && p.second == nil:
		p.file = otherFile
	case e.kind == gainsOtherContract && mayHaveTwoRows && d.sync == delta:
		p.second = &contract{file: otherFile, title: s.fresh("Title")}
	case (e.kind == gainsContract || e.kind == gainsOtherContract) && mayHaveTwoRows:
		p.second = &contract{file: otherFile}
	case e.kind == losesContract:
		p.second = nil
	}
	return p
}

func (s *staff) dismiss(goes func(number int, p person) bool) {
	for _, number := range s.numbers() {
		if p := s.people[number]; goes(number, p) {
			p.employed = false
			s.set(number, p)
		}
	}
}

func (s *staff) set(number int, p person) {
	for other, holder := range s.people {
		if other != number && holder.employed && p.employed && holder.mail == p.mail {
			p.mail = s.fresh("mail") + "@example.com"
		}
	}
	if p != s.people[number] {
		s.earlier[number] = s.people[number]
		s.people[number] = p
	}
}

// rows returns the rows of a faultless export, in the order of the people's numbers.
func (s *staff) rows() (rows []row) {
	for _, number := range s.numbers() {
		p := s.people[number]
		first := row{person: number, file: p.file, values: values{
			"contract": fmt.Sprint("c", number), "id": p.id, "login": p.login, "mail": p.mail, "status": "active", "hours": "40", "title": p.title,
		}}
		switch {
		case p.employed && p.second != nil:
			second := first.with("contract", fmt.Sprint("d", number))
			second.file = p.second.file
			if p.second.title != "" {
				second = second.with("title", p.second.title)
			}
			rows = append(rows, first, second)
		case p.employed:
			rows = append(rows, first)
		case s.design.filtersLeavers:
			rows = append(rows, first.with("status", "ended"))
		}
	}
	return rows
}
