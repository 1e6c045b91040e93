# gk-knn --metric haversine.

load common
load knn

# One degree of a great circle is 6371.0088 * pi / 180 = 111.19508 km.
@test "distances are right across the date line and at the poles, on every back end" {
    for_each_search_kernel finds 0,-179.5/0,178/0,180.5 0,179.5 \
        0,1,0,111.19508/0,2,2,111.19508/0,3,1,166.79262 -k 3 --metric haversine
    for_each_search_kernel finds 90,10/89,-120/-90,0/90,-77 90,135 \
        0,1,0,0/0,2,3,0/0,3,1,111.19508/0,4,2,20015.1144 -k 4 --metric haversine
    for_each_search_kernel finds 12,-180/12,181 12,180 0,1,0,0 --radius 0 --metric haversine
}

@test "neighbours agree with the haversine formula in awk" {
    points 11 400 2 179000 | awk -F, '{ print $1 / 1000 - 89.5 "," $2 / 500 - 179 }' >in.csv
    awk -F, '{ lat[NR] = $1 * atan2(0, -1) / 180; lon[NR] = $2 * atan2(0, -1) / 180 } END {
        for (a = 1; a <= NR; a++) {
            least = 2
            for (b = 1; b <= NR; b++) {
                h = sin((lat[a] - lat[b]) / 2) ^ 2 + cos(lat[a]) * cos(lat[b]) * sin((lon[a] - lon[b]) / 2) ^ 2
                if (b != a && h < least) { least = h; nearest = b }
            }
            printf "%d,1,%d,%.9g\n", a - 1, nearest - 1, 2 * 6371.0088 * atan2(sqrt(least), sqrt(1 - least))
        }
    }' in.csv | cat <(echo query,rank,neighbor,distance) - >expected.csv
    everywhere_gives expected.csv --self -k 1 --metric haversine --verify 9 in.csv
}

@test "columns named longitude and latitude are taken by their names" {
    rows city,Longitude,Latitude/a,0,60/b,180,60 >ref.csv
    lists a,1,b,6671.70481/b,1,a,6671.70481 --self -k 1 --id city --metric haversine ref.csv
    lists 0,1,b,111.19508 -k 1 --id city --metric haversine --verify 1 --ref ref.csv \
        < <(rows latitude,longitude/61,180)
}

@test "places can be grouped and de-duplicated" {
    rows lat,lon/0,179.9999/0,-179.9999/1,0 >in.csv
    prints row,group/0,0/1,0/2,2 --self --groups -b --radius 0.03 --metric haversine in.csv
    prints lat,lon/0,179.9999/1,0 --self --unique --radius 0.03 --metric haversine in.csv
}

@test "what is no place is refused" {
    rows lat,lon/0,0/90.5,0 >bad.csv
    rows lat,lon/0,0/1,1 >good.csv
    local search=(gk-knn -k 1 --metric haversine)
    fails_with 3 'bad.csv:3: column "lat": a latitude of 90.5' "${search[@]}" --self bad.csv
    fails_with 3 'bad.csv:3: column "lat"' "${search[@]}" --ref good.csv bad.csv
    fails_with 3 'a longitude of -999' "${search[@]}" --ref good.csv < <(rows lat,lon/0,-999)
    fails_with 2 "needs 2 features, not 3" "${search[@]}" --self < <(rows 1,2,3/4,5,7)
    fails_with 2 "cannot go with --scale" "${search[@]}" --self --scale standard good.csv
}
