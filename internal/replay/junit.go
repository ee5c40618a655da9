package replay

import "encoding/xml"

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitFailure `xml:"failure"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Place   string `xml:",chardata"`
}

// JUnit returns verdicts as the XML that CI systems read.
func JUnit(name string, verdicts []Verdict) ([]byte, error) {
	suite := junitSuite{Name: name, Tests: len(verdicts)}
	for _, v := range verdicts {
		c := junitCase{Name: v.Name, Class: name}
		if v.Failure != "" {
			c.Failure = &junitFailure{v.Failure, v.Place}
			suite.Failures++
		}
		suite.Cases = append(suite.Cases, c)
	}
	data, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  ")
	return []byte(xml.Header + string(data) + "\n"), err
}
