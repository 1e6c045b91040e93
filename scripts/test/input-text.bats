#!/usr/bin/env bats
# Delimited text: dialects, headers and faults.

load common
load tables

@test "delimiters and decimal marks are detected" {
    reads_as x,y/2,3.5 'x,y\n1,2.5\n3,4.5\n'
    reads_as x,y/2,3.5 'x\ty\n1\t2.5\n3\t4.5\n'
    reads_as x,y/2,3.5 'x|y\n1|2.5\n3|4.5\n'
    reads_as x,y/2,3.5 'x;y\n1;2,5\n3;4,5\n'
    reads_as x,y/2,3.5 '  x   y\n  1 \t2.5 \n  3   4.5\n'
    reads_as x,y/2,3.5 'x,y\n1,"2,5"\n3,"4,5"\n'
    reads_as x,y/2,3.5 'sep=;\nx;y\n1;2,5\n3;4,5\n'
    reads_as c1,c2/2.5,3.5 '1,5;2,5\n3,5;4,5\n'
    reads_as 'body mass/2' 'body mass\n1\n3\n'
    reads_as '"a, b",c/2,3' 'a, b;c\n1;2\n3;4\n'
    reads_as c2,c3/2,3 'a;b,1,2\nc;d,3,4\n' -x 1
}

@test "flags override what is detected" {
    reads_as x,y/2,3 'x:y\n1:2\n3:4\n' -d :
    reads_as x/2.5 'x\n1,5\n3,5\n' --decimal ,
    reads_as 5,6/2,3 '5,6\n1,2\n3,4\n' --header
    reads_as c1=a,c1=b/0.5,0.5 'a\nb\n' --no-header --categorical 1
    reads_as x,y/2,3 'A "title\n\nx,y\n1,2\n3,4\n' --skip 2
}

@test "a decimal mark that first appears far down is found, and must then be kept to" {
    { echo 'x;y' && yes '1;1' | head -n 199999 && echo '1;1,5'; } >late.csv
    succeeds means -q late.csv
    assert_equal "$output" x,y/1,1.0000025
    { yes '1;1' | head -n 200000 && echo '1;1.5'; } >>late.csv
    fails_with 3 'late.csv:400002: column "y": "1.5" is not a number' gk-kmeans -k 1 late.csv
}

@test "a comma that may separate thousands is not guessed at" {
    refuses 3 'say --decimal ,' 'x\ty\n1,234\t5\n'
    refuses 3 '"1,234" is not a number' 'x,y\n"1,234",5\n'
    reads_as x,y/1.234,5 'x\ty\n1,234\t5\n' --decimal ,
}

@test "a byte-order mark is dropped, however the bytes arrive" {
    reads_as x,y/2,3 '\xef\xbb\xbf"x","y"\n1,2\n3,4\n'
    reads_as c1,c2/2,3 '\xef\xbb\xbf1,2\n3,4\n'
    succeeds means < <(for byte in '\xef' '\xbb' '\xbf' 1 ',' 2 '\r' '\n' 3 ',' 4; do
        printf '%b' "$byte"
        sleep 0.01
    done)
    assert_equal "$output" c1,c2/2,3
}

@test "CRLF and bare CR read as LF does, with the label last" {
    for end in '\n' '\r\n' '\r' '\r\r\n'; do
        writes 'row,kind,cluster,distance\n0,a,0,1\n1,b,0,1\n' "x,kind${end}1,a${end}3,b$end" -b -l kind
    done
    reads_as x/2 'x\r\n1\n3\r'
}

@test "blank lines, spaces and a delimiter at the end of each line are harmless" {
    reads_as x,y/2,3 '\n\nx,y\n\n1,2\n  \n3,4\n\n'
    reads_as x,y/2,3 'x,y\n 1 , "2" \n+3,\t4e0\n'
    reads_as x,y/2,3 'x,y,\n1,2,\n3,4,\n'
    reads_as x/-2 'x\n\xe2\x88\x921\n-3\xc2\xa0\n'
}

@test "digits are not lost on reading" {
    rows 1700000000/1700000001/1700000010/1700000011 >in.csv
    succeeds gk-kmeans -k 2 -b in.csv
    assert_equal "$output" "$(rows row,cluster,distance/0,0,0.5/1,0,0.5/2,1,0.5/3,1,0.5)"
    reads_as x,y/0.30000000000000004,1e+100 'x,y\n0.300000000000000044408920985,1e100\n'
    reads_as x/16777216 'x\n16777217\n' --precision 32
}

@test "the first row is a header on the documented evidence" {
    reads_as x,2024/2,3 'x,2024\n1,2\n3,4\n'
    reads_as c=a,c=b/0.5,0.5 'c\na\nb\n' --categorical 1
    reads_as 2023,2024/2,3 'shop,2023,2024\na,1,2\nb,3,4\n' --id shop
    reads_as c2,c3/2,3 'a,1,2\nb,3,4\n' --id 1
    reads_as c1,c2/1,2 'NA,NA\n1,2\n' --missing skip
}

@test "a first row that might be a header draws a warning, or is refused" {
    rows 0,1,2/1.5,2.0,3.0 >in.csv
    warns 'as a header' means in.csv
    assert_equal "$output" 0,1,2/1.5,2,3
    refuses 3 'may be a header or data' '0,1,2\n1,0,3.5\n'
    refuses 3 'may be a header or data' '0,1,2\n2,3,4\n'
    reads_as c1,c2,c3/1,2,3 '0,1,2\n2,3,4\n' --no-header
    refuses 3 'may be a header or data' '0,1\n2.5,3\n'
    refuses 3 'may be a header or data' "0\n$(seq 80.5 120)\n"
    reads_as c1/10 "0\n$(LC_ALL=C seq -f %g 0.5 0.5 20)\n"
    reads_as c1,c2/1,2 '0,1\n2,3\n'
    rows shop,2023,2024/a,1,2 >in.csv
    fails_with 3 'lists years' means --id 1 in.csv
    succeeds means --id 1 --header in.csv
}

@test "a bad cell is named with its file, line and column" {
    refuses 3 'gk-kmeans: in.csv:5: column "price": "12 USD" is not a number' \
        'note,price\n"two\nlines",1\n\nx,12 USD\ny,2\nz,3\n' -x note
    refuses 3 'in.csv:3: column "y": "nan" is a missing value' 'x,y\n1,2\n3,nan\n'
    refuses 3 'in.csv:3: column "x": "-inf" is infinite' 'x,y\n1,2\n-inf,4\n' --missing skip
    refuses 3 '"1e999" is infinite' 'x\n1e999\n'
    refuses 3 'too large for --precision 32' 'x\n1e39\n' --precision 32
    refuses 3 'in.csv:2: column "w": "-1" is a negative weight' 'x,w\n1,-1\n' --weight w
    refuses 3 '--label, or say --categorical auto (also "b")' 'a,x,b\nu,1,v\n'
    refuses 3 'the header seems to be repeated' 'x\n1\n2\nx\n3\n'
    refuses 3 'in.csv:3: column "c": "c" is the column' 'c,d\na,b\nc,d\na,e\n' --categorical c,d
    reads_as c=a,c=c,d=b/0.5,0.5,1 'c,d\na,b\nc,b\n' --categorical c,d
}

@test "a cell cannot command the terminal through a message" {
    refuses 3 'is not a number' 'x\n1\n2\n\e[2J\n'
    # shellcheck disable=SC2154 # set by bats' run
    [[ $stderr != *$'\e'* ]]
}

@test "ragged rows and open quotes are errors" {
    refuses 3 'in.csv:3: 1 cell, but the header has 2' 'x,y\n1,2\n3\n4,5\n'
    refuses 3 'in.csv:2: 3 cells, but the header has 2' 'x,y\n1,2,3\n'
    refuses 3 'in.csv:2: 3 cells, but the first row has 2' '1;2\n3;4;5\n6;7\n'
    refuses 3 'in.csv:3: 2 cells, but the header has 3' 'x y z\n1 2 3\n4 5 \n'
    refuses 3 'in.csv:3: a quote is never closed' 'x,n\n1,a\n2,"b\n3,c\n' -x n
    refuses 3 'in.csv:2: column "n"' 'x,n\n1,"a\n2,"b"\n3,c\n' -x n
}

@test "empty and unreadable input" {
    refuses 3 'in.csv is empty' ''
    refuses 3 'in.csv is empty' '\xef\xbb\xbf\r\n\r\n'
    refuses 3 'in.csv has a header but no rows' 'x,y\n'
    fails_with 4 'absent.csv: No such file' gk-kmeans -k 1 absent.csv
    fails_with 4 'Is a directory' gk-kmeans -k 1 <.
}

@test "the first fault in a large file is the one reported" {
    { yes 1,2 | head -n 300000 && yes 1,bad | head -n 3000000; } >in.csv
    for threads in 1 7; do
        fails_with 3 'in.csv:300001: column "c2"' gk-kmeans -k 1 -j "$threads" in.csv
        fails_with 3 'standard input:300001:' gk-kmeans -k 1 -j "$threads" < <(cat in.csv)
    done
    { yes 1,2 | head -n 300000 && echo '3,"4' && yes 1,2 | head -n 300000; } >in.csv
    fails_with 3 'in.csv:300001: a quote is never closed' gk-kmeans -k 1 in.csv
}

@test "standard input is read from where a redirected file stands" {
    { echo 'A title' && echo x && yes $'1\n3' | head -n 400000; } >in.csv
    {
        read -r _
        succeeds means
    } <in.csv
    assert_equal "$output" x/2
}
