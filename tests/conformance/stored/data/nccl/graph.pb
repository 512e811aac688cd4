
:
ConstConst*
valueB"«ðÇ=šZÜ>*
dtype0
<
Const_1Const*
valueB"^ð)¾¾œá>*
dtype0
j
NcclAllReduceNcclAllReduceConst*
	reductionsum*
shared_namec0*
T0*
num_devices
n
NcclAllReduce_1NcclAllReduceConst_1*
	reductionsum*
shared_namec0*
T0*
num_devices
l
NcclAllReduce_2NcclAllReduceConst*
	reductionmax*
shared_namec1*
T0*
num_devices
n
NcclAllReduce_3NcclAllReduceConst_1*
shared_namec1*
T0*
num_devices*
	reductionmax
X

NcclReduce
NcclReduceConstConst_1*
T0*
num_devices*
	reductionsum
?
NcclBroadcastNcclBroadcastConst*
shape:*
T0
|
y	IdentityNNcclAllReduceNcclAllReduce_1NcclAllReduce_2NcclAllReduce_3
NcclReduceNcclBroadcast*
T

2"†