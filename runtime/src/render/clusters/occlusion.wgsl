// Candidates go into draws: at once if they were seen in the frame before, and otherwise if the pyramid does not hide them.

const SIGHT_BITS = 3u;

// Its entry of `sightings`, and what that holds if it was seen in the frame with this stamp.
fn sighting_of(cut: Cut, cluster: ClusterRecord, sight: u32, stamp: u32) -> vec2u {
    var hash = cluster.number * 0x9e3779b1u + ((cut.slot << SIGHT_BITS) | sight) * 0x85ebca6bu;
    hash = (hash ^ (hash >> 15u)) * 0xc2b2ae35u;
    return vec2u((hash ^ (hash >> 16u)) % arrayLength(&sightings), hash + stamp);
}

fn is_tested(sight: u32) -> bool {
    return has(select(CULL_SHADED, TESTS_OCCLUSION, sight == CAMERA_SIGHT)) && sight != PICK_SIGHT;
}

fn list_of(sight: u32, is_late: bool) -> u32 {
    switch sight {
        case CAMERA_SIGHT: { return select(MAIN_LIST, LATE_LIST, is_late); }
        case PICK_SIGHT: { return PICK_LIST; }
        default: { return FIRST_SHADOW_LIST + sight - FIRST_CASCADE_SIGHT + select(0u, frame.cascade_count, is_late); }
    }
}

fn add_to_draw(index: u32, cut: Cut, cluster: ClusterRecord, list: u32) {
    let triangles = cluster.primitive_and_count & ((1u << COUNT_BITS) - 1u);
    let draw = list * frame.cluster_draw_count + primitives[candidates[index].primitive].cluster_draw + cut.mirrored;
    candidates[index].draw = draw;
    candidates[index].first_index = atomicAdd(&cuts.totals[draw].index_count, 3u * triangles);
    candidates[atomicAdd(&cuts.queue_length, 1u)].queued = index;
    if list != PICK_LIST {
        tally_triangles(select(cut.level, SHADOW_TALLY, list >= FIRST_SHADOW_LIST), triangles, 0u);
    }
}

fn add_candidate(cut_index: u32, cut: Cut, word: u32, cluster: ClusterRecord, sight: u32) {
    let index = atomicAdd(&cuts.candidate_count, 1u);
    if index >= frame.candidate_capacity {
        return;
    }
    // Field by field, since `queued` is another thread's.
    candidates[index].listed = (cut.level << ITEM_LEVEL_SHIFT) | (cut.slot << frame.fade_shift);
    candidates[index].vertices = word + cluster.vertices;
    candidates[index].primitive = cut.first_primitive + (cluster.primitive_and_count >> COUNT_BITS);
    candidates[index].cluster = word;
    candidates[index].cut_and_sight = (cut_index << SIGHT_BITS) | sight;
    candidates[index].draw = NONE;
    let sighting = sighting_of(cut, cluster, sight, frame.stamp - 1u);
    if !is_tested(sight) || sightings[sighting.x] == sighting.y {
        add_to_draw(index, cut, cluster, list_of(sight, false));
    }
}

fn is_hidden(cut: Cut, cluster: ClusterRecord, sight: u32) -> bool {
    let radius = length(cluster.half);
    if sight != CAMERA_SIGHT {
        return is_shaded(sight - FIRST_CASCADE_SIGHT, sphere_in_cut(cut, cluster.center, radius));
    }
    return is_occluded(cut.world_from_mesh, MeshRecord(cluster.center, radius, cluster.center, 0u, cluster.half, 0u, 0u, 1.0, 1.0, 0.0));
}

fn test_candidates(thread: u32, of_camera: bool) {
    let count = min(atomicLoad(&cuts.candidate_count), frame.candidate_capacity);
    for (var index = thread; index < count; index += frame.cluster_threads) {
        let sight = candidates[index].cut_and_sight & ((1u << SIGHT_BITS) - 1u);
        if sight == PICK_SIGHT || (sight == CAMERA_SIGHT) != of_camera {
            continue;
        }
        let cut = cuts.each[candidates[index].cut_and_sight >> SIGHT_BITS];
        let cluster = cluster_at(candidates[index].cluster);
        if !is_hidden(cut, cluster, sight) {
            let sighting = sighting_of(cut, cluster, sight, frame.stamp);
            sightings[sighting.x] = sighting.y;
            if candidates[index].draw == NONE {
                add_to_draw(index, cut, cluster, list_of(sight, true));
            }
        }
    }
}

@compute @workgroup_size(WORKGROUP)
fn test_seen_clusters(@builtin(global_invocation_id) thread: vec3u) {
    test_candidates(thread.x, true);
}

@compute @workgroup_size(WORKGROUP)
fn test_casting_clusters(@builtin(global_invocation_id) thread: vec3u) {
    test_candidates(thread.x, false);
}
