/* Incidents for tests, written as their JSON with ' for ". */
#pragma once

#include "model/incident.h"
#include "unit.h"

static inline char *double_quoted(const char *json)
{
    char *copy = string_copy(json);
    for (char *at = copy; (at = strchr(at, '\''));)
        *at = '"';
    return copy;
}

static inline struct incident incident_from(const char *json)
{
    AUTO_FREE char *text = double_quoted(json);
    struct incident incident = {0};
    assert_int_equal(schema_from_text(&incident_schema, text, strlen(text), &incident), 0);
    return incident;
}

static inline struct incident sample_hang(void)
{
    return incident_from(
        "{'format':1,'id':'3fa9c1d2000000000000000000000001','fingerprint':'00112233aabbccdd',"
        "'time_us':1798192800000000,'host':'node7','kind':'hang','confidence':'certain',"
        "'cause':'lock-cycle','priority':3,'duration_ms':252000,'why':'deadlock',"
        "'look':'read_stats (train.py:41)','others':'4 idle threads','next':'restart the job.',"
        "'culprits':[{'pid':4509,'tid':4522},{'pid':4509,'tid':4509}],"
        "'processes':[{'pid':4509,'parent_pid':1,'uid':1000,'comm':'python',"
        "'exe':'/usr/bin/python3.11','command':'/usr/bin/python jobs/train.py','threads':["
        "{'tid':4509,'name':'python','state':'sleeping','motion':'blocked','motion_ms':252000,"
        "'wait':{'kind':'mutex','address':'0x1000','name':'cache_lock','holder_pid':4509,"
        "'holder_tid':4522},'stack':0},"
        "{'tid':4510,'name':'blas','state':'sleeping','wait':{'kind':'futex'},'stack':2},"
        "{'tid':4511,'name':'blas','state':'sleeping','wait':{'kind':'futex'},'stack':2},"
        "{'tid':4512,'name':'blas','state':'sleeping','wait':{'kind':'futex'},'stack':2},"
        "{'tid':4520,'name':'blas','state':'sleeping','wait':{'kind':'futex'},'stack':2},"
        "{'tid':4522,'name':'evict','state':'sleeping','wait':{'kind':'join','holder_tid':4509},"
        "'loading':'libcache.so','stack':1},"
        "{'tid':4530,'state':'sleeping','wait':{'kind':'syscall','syscall':'poll','timed':true},"
        "'stack':3}],'stacks':["
        "{'frames':[{'language':'native','function':'cache::size(int) const',"
        "'module':'/opt/libcache.so','offset':'0x1234','build_id':'abcdef','file':'/src/cache.cc',"
        "'line':12,'inlined':true},"
        "{'language':'native','module':'/opt/libcache.so','offset':'0x2000'},"
        "{'language':'native','function':'PyEval','module':'/usr/bin/python3.11','plumbing':true},"
        "{'language':'python','function':'read_stats','file':'/jobs/train.py','line':41}]},"
        "{'frames':[{'language':'native','function':'evict','module':'/opt/libcache.so'}],"
        "'cut':'unreadable memory'},"
        "{'frames':[{'language':'native','function':'blas_idle','module':'/opt/libblas.so'}]},"
        "{'frames':[]}],"
        "'failed_loads':[{'library':'libcudnn.so.8','reason':'not found','count':3,'age_ms':2000}],"
        "'remarks':['2 pages were unreadable']}]}");
}
