package q_test

import "testing"

func TestQAndCSVMessagesLand(t *testing.T) {
	d := open(t, 1)
	d.newTopic("Appended", 1)
	d.newTopic("Lines", 1)
	d.Do("rows:([] s:`a`; h:(1h;0Nh); p:(2024.01.02D03:00:00.000000001;0Np); c:(\"ab\";\"\"); l:(1 2;`long$()); m:(1;2.5); n:((1;`x);`k`j!1 2); d:(`k`j!1 2;`k`j!3 4))",
		"many:1000#rows", "asQ:"+opt("decode", "`q"))
	d.Match("1b", "(count -18!many)<count -8!many")
	d.Do(".kafka.pub[h;T;`;(-8!rows;-18!many;-8!1!rows)]", ".kafka.append[h;(Appended;"+opt("encode", "`q")+");rows]",
		`.kafka.pub[h;Lines;"k";"sym,skip,px\r\n007,x,1.5\r\n\"B,C\",y,\r\n"]`, ".kafka.flush[h;10000]")
	d.Do("sent:rows,many,rows,rows", "got:(.kafka.read[h;(T;asQ)];.kafka.read[h;(Appended;asQ)])")
	for _, column := range []string{"s", "h", "p", "c", "l", "m", "n"} {
		d.Match("sent`"+column, "raze got@\\:`"+column)
	}
	// A column that is a table arrives as the list of its rows.
	d.Match("1b", "all(sent`d)~'raze got@\\:`d")

	d.Do("trade:([] sym:`$(); px:`float$())", ".kafka.sub[h;Lines;(`trade;`decode`names`start!(`csv;`sym``px;`beginning))]")
	d.awaitRows("trade", 2)
	d.Match("([] sym:`$(\"007\";\"B,C\"); px:1.5 0n)", "trade")
	d.Match("1.5 0n", ".kafka.read[h;Lines]`px")
}

func TestBareAvroLandsByTheSchemaOption(t *testing.T) {
	d := open(t, 1)
	d.Do("fields:(`name`type!(\"sym\";\"string\");`name`type!(\"qty\";(\"null\";\"long\")))",
		"asAvro:`decode`schema!(`avro;.j.j `type`name`fields!(\"record\";\"Fill\";fields))",
		".kafka.pub[h;T;`;(0x044142020a;0x024300)]", "fill:([] sym:`$(); qty:`long$())")
	d.Match("5 0N", ".kafka.read[h;(T;asAvro)]`qty")
	d.Do(".kafka.sub[h;T;(`fill;asAvro)]")
	d.awaitRows("fill", 2)
	d.Match("([] sym:`AB`C; qty:5 0N)", "fill")

	d.Do("refusal:{[opts] @[.kafka.decode[0x024300];opts;{x}]}")
	d.Match("1b", "refusal[`decode`schema!(`avro;`:fill.avsc)] like \"*file name*\"")
	d.Match("1b", "refusal[`decode`schema!(`protobuf;\"fill.proto\")] like \"*file name*\"")
	d.Match("1b", "refusal[1_asAvro] like \"*give decode*\"")
}
