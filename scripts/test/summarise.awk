# Turns one test file's TAP into a line of totals and the details that matter, and writes
# "PASSED FAILED SKIPPED" to the file named by `counts`. Also takes file, status, seconds, verbose,
# and cpu, which is "USER SYSTEM" in seconds.

/^1\.\.[0-9]+/ { planned = substr($1, 4) + 0; next }

/^ok [0-9]+.* # [Ss][Kk][Ii][Pp]/ {
    skipped++
    sub(/^ok [0-9]+ /, "skipped: ")
    sub(/ # [Ss][Kk][Ii][Pp] ?/, ": ")
    skips = skips "    " $0 "\n"
    next
}

/^ok [0-9]+/ { passed++; if (!verbose) next }

/^not ok [0-9]+/ { failed++ }

/^# sanitizer: .*(ERROR|runtime error|WARNING: ThreadSanitizer)/ { reported = 1 }

{ details = details "    " $0 "\n" }

END {
    ran = passed + failed + skipped
    # A crash, a hang or an early exit is a failure of its own.
    if (ran == 0 || ran != planned || (status != 0 && failed == 0)) {
        failed++
        ending = status == 124 ? "timed out" : "ended with status " status
        details = details "    " ending " after " ran " tests\n"
    }
    failed += reported && failed == 0
    split(cpu, used, " ")
    printf "%-4s %s (%d ok%s%s, %d s, %.1f s of CPU)\n", (failed ? "FAIL" : "ok"), file, passed,
        (failed ? ", " failed " not ok" : ""), (skipped ? ", " skipped " not run" : ""), seconds,
        used[1] + used[2]
    printf "%s%s", skips, (failed || verbose ? details : "")
    print passed + 0, failed + 0, skipped + 0 > counts
}
