# gk-kmeans writes the same bytes on every back end and at every thread count.

load common
load kmeans

@test "the answer depends on neither threads nor how the rows arrive" {
    yes $'0,0\n0,1\n1,0\n1,1' | head -n 100000 >square.csv
    same_everywhere -k 2 square.csv
    cp out.csv from-file.csv
    for threads in 1 2 7; do
        cluster -k 2 -j "$threads" < <(cat square.csv)
        cmp out.csv from-file.csv
    done
}

@test "every back end gives the same bytes, with starts and swaps" {
    blobs 1500 13 9 1000000 >in.csv
    same_everywhere -k 9 --restarts 2 --refine 5 in.csv
    same_everywhere -k 40 --init random --precision 32 --restarts 1 --refine 0 in.csv
}

@test "every back end gives the same bytes, scaled, weighted and spherical" {
    blobs 1200 9 5 >in.csv
    same_everywhere -k 6 --scale standard --metric cosine --weight last --restarts 2 --refine 3 in.csv
}

@test "every back end gives the same bytes when a sample stands in for the rows" {
    blobs 34000 16 30 >in.csv
    same_everywhere -k 280 --init kmeans++ --max-iter 1 --refine 1 --weight last --brief in.csv
}

# Centroids 1 and 32 get the same float32 score in one thread of the screen, and are so far out that
# it overrates them. Only their own slack keeps centroid 0 in the running for the last row.
@test "two centroids that tie in the screen do not rule out a nearer one" {
    for first_values in "1e6 2e6 1500" "1000 1000.0000001 499.98"; do
        awk -v given="$first_values" 'BEGIN {
            split(given, values); far[1] = values[1]; far[32] = values[2]; far[63] = values[3]
            for (i = 0; i < 64; i++) {
                line = i in far ? far[i] : 0
                near = i in far ? 0 : (i < 32 ? 1 : 1.5) * (i % 32 < 16 ? -1 : 1)
                for (j = 0; j < 16; j++) line = line "," (j == i % 16 ? near : 0)
                print line
            }
        }' >in.csv
        for kernel in $(kernels | grep -v narrow); do
            GK_KERNEL=$kernel cluster -k 33 --init first --max-iter 0 in.csv
            assert_equal "$kernel $(clusters | awk '{ print $NF }')" "$kernel 0"
        done
    done
}

# Int8 tells the first file's centroids apart, and is given up on the second's.
@test "a card's int8 screen of many centroids gives the CPU's bytes" {
    need_gpu
    blobs 20000 256 1 >loose.csv
    blobs 20000 256 50 0 0.02 >tight.csv
    for file in loose.csv tight.csv; do
        for device in cpu gpu; do
            cluster -k 16384 --init first --max-iter 1 --brief --device "$device" "$file"
            cat out.csv centroids.csv >"$device.txt"
        done
        cmp cpu.txt gpu.txt
    done
}
